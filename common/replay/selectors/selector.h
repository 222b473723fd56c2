#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>

#include "common/replay/selectors/sum_tree.h"
#include "common/replay/table/ring.h"

namespace dreamweir::replay {

// Where a sequence's rows lie around its start, and where starts may be.
struct Window {
  bool FitsAt(const Run& run, int64_t start) const {
    return start % stride == 0 && start - lead >= run.begin && start + length <= run.end;
  }
  bool operator==(const Window&) const = default;

  int64_t lead = 0;
  int64_t length = 1;
  int64_t stride = 1;
};

// Gives each sequence of a ring a weight, and finds sequences by weight. For each window in use
// there is a sum tree with a leaf for each chunk, so that the cost per row is small.
class Selector {
 public:
  enum class Kind { kUniform, kPrioritized, kRecency, kNewestQuarter, kQueue };

  struct Options {
    Kind kind = Kind::kUniform;
    double priority_exponent = 1;
    double half_life = 1;  // In rows.
  };

  struct Choice {
    Start start;
    double probability;
  };

  // The weights that a queue's starts can have.
  static constexpr double kWaiting = 1;
  static constexpr double kReserved = -1;
  static constexpr double kConsumed = 0;

  // As replay.selector spells them.
  static std::string_view NameOf(Kind kind);
  static std::optional<Kind> KindOf(std::string_view name);

  Selector(Options options, Ring& ring) : options_(options), ring_(ring) {}

  // The ring's owner reports each change: after a push, and before a pop.
  void Pushed(Chunk& chunk, std::span<const float> priorities);
  void WillPop(const Chunk& oldest);

  double WeightFor(float priority) const;
  // Only for prioritized tables and queues.
  void SetWeight(Start start, double weight);

  // The sum over all sequences. With recency, a row that has just arrived weighs 1.
  double Mass(const Window& window);
  // The sequence at `fraction` of the mass, which must be positive, from the oldest chunk on.
  Choice Choose(const Window& window, double fraction);

 private:
  struct View {
    Window window;
    int64_t first_serial;   // Of leaf 0.
    int64_t unit_position;  // With recency, of the row that weighs 1 in the tree.
    SumTree tree;
  };

  View& ViewOf(const Window& window);
  double WeightOf(const View& view, const Chunk& chunk, int64_t start) const;
  // Of the sequences that start in `chunk` and need no row before `floor`.
  double MassOf(const View& view, const Chunk& chunk, int64_t floor = 0) const;
  void Refresh(View& view, const Chunk& chunk, int64_t floor = 0) const;
  double HalfLivesSince(const View& view, int64_t position) const;

  const Options options_;
  Ring& ring_;
  std::list<View> views_;  // The last used comes first.
};

}  // namespace dreamweir::replay
