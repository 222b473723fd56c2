#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>

#include "common/replay/selectors/sum_tree.h"
#include "common/replay/table/ring.h"

namespace dreamweir::replay {

// Describes the rows of a sequence, [start - lead, start + length), where `start` is a multiple of
// `stride`.
struct Window {
  bool FitsAt(const Run& run, int64_t start) const {
    return start % stride == 0 && start - lead >= run.begin && start + length <= run.end;
  }
  bool operator==(const Window&) const = default;

  int64_t lead = 0;
  int64_t length = 1;
  int64_t stride = 1;
};

// Gives each sequence in a Ring a sampling weight, and chooses sequences by weight. Each window in
// use has a sum tree with one leaf per chunk, so that the cost per row is small. Not thread-safe.
class Selector {
 public:
  enum class Kind { kUniform, kPrioritized, kRecency, kNewestQuarter, kQueue };

  struct Options {
    Kind kind = Kind::kUniform;
    double priority_exponent = 1;
    double half_life = 1;  // With kRecency, a weight halves whenever this many rows arrive.
  };

  struct Choice {
    Start start;
    double probability;
  };

  // In a queue, the weight of a start row is one of these states.
  static constexpr double kWaiting = 1;
  static constexpr double kReserved = -1;
  static constexpr double kConsumed = 0;

  // These convert between a Kind and its name in the setting replay.selector.
  static std::string_view NameOf(Kind kind);
  static std::optional<Kind> KindOf(std::string_view name);

  Selector(Options options, Ring& ring) : options_(options), ring_(ring) {}

  // The ring's owner must call Pushed() after each push, and WillPop() before each pop.
  void Pushed(Chunk& chunk, std::span<const float> priorities);
  void WillPop(const Chunk& oldest);

  double WeightFor(float priority) const;
  // Sets the weight of one sequence. Call it only for prioritized tables and queues.
  void SetWeight(Start start, double weight);

  // Returns the total weight of all sequences. With kRecency, a row that has just arrived weighs 1.
  double Mass(const Window& window);
  // Returns the sequence at `fraction`, in [0, 1), of the cumulative sampling distribution,
  // counting from the oldest chunk. Mass(window) must be positive.
  Choice Choose(const Window& window, double fraction);

 private:
  struct View {
    Window window;
    int64_t first_serial;   // Leaf 0 belongs to the chunk with this serial number.
    int64_t unit_position;  // With kRecency, the row at this position weighs 1 in the tree.
    SumTree tree;
  };

  View& ViewOf(const Window& window);
  double WeightOf(const View& view, const Chunk& chunk, int64_t start) const;
  // Returns the total weight of the sequences that start in `chunk` and need no row before `floor`.
  double MassOf(const View& view, const Chunk& chunk, int64_t floor = 0) const;
  void Refresh(View& view, const Chunk& chunk, int64_t floor = 0) const;
  double HalfLivesSince(const View& view, int64_t position) const;

  const Options options_;
  Ring& ring_;
  std::list<View> views_;  // The most recently used view comes first.
};

}  // namespace dreamweir::replay
