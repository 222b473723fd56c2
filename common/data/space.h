// What an environment shows and takes, and the columns of the rows that record it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/array.h"

namespace dreamweir {

// Bytes shaped [height, width, channels] are always an image.
inline bool IsByteImage(const ArrayType& observation) {
  return observation.dtype == DType::kUint8 && observation.shape.size() == 3;
}

struct ActionSpace {
  static ActionSpace Discrete(int64_t choices);
  static ActionSpace MultiDiscrete(std::vector<int64_t> choices);
  static ActionSpace MultiBinary(int64_t size);
  static ActionSpace Continuous(std::vector<float> low, std::vector<float> high);

  bool continuous() const { return choices.empty(); }

  ArrayType type;                // Of one action: int64 or float32.
  std::vector<int64_t> choices;  // For each element, if they are discrete.
  std::vector<float> low, high;  // For each element, if they are continuous. Finite.
};

struct Spaces {
  // Any other observation is read as a flat vector.
  bool IsImage(const std::string& name) const {
    return IsByteImage(observations.at(name)) || float_images.contains(name);
  }

  std::map<std::string, ArrayType> observations;
  std::map<std::string, ActionSpace> actions;
  std::string layout;  // An environment server's own description of them.
  // The observations that are choices: the lengths of their one-hot vectors, or none for booleans.
  std::map<std::string, std::vector<int64_t>> discrete;
  std::set<std::string> float_images;  // In any units, so an agent must normalize them.
  std::vector<std::string> notes;      // For people, from the environment's server.
};

// A board is an image of up to 256 pixels, each a cell of its own, which a dense layer reads best.
bool IsBoard(const ArrayType& image);
bool HasImages(const Spaces& spaces);
// Returns whether some image is more than a board.
bool HasPictures(const Spaces& spaces);

// A row holds an observation, what was received on arriving at it, and the action taken next. An
// episode of L actions has L + 1 rows. A time limit is kIsLast without kIsTerminal, and a life
// lost with env.life_loss is kIsTerminal without kIsLast.
namespace column {

inline std::string Observation(std::string_view name) { return "observation/" + std::string(name); }
inline std::string Action(std::string_view name) { return "action/" + std::string(name); }
inline constexpr char kReward[] = "reward";           // float32
inline constexpr char kIsFirst[] = "is_first";        // uint8
inline constexpr char kIsLast[] = "is_last";          // uint8
inline constexpr char kIsTerminal[] = "is_terminal";  // uint8
inline constexpr const char* kFlags[] = {kIsFirst, kIsLast, kIsTerminal};
// uint8, only in a dream: a real frame that opens it. The row comes with the action that was taken
// there, advances an agent's state, and carries no loss.
inline constexpr char kIsContext[] = "is_context";
inline constexpr char kWeightVersion[] = "weight_version";  // int64: updates behind the action
// uint8, and never stored: a learner marks the rows whose weights are too old for its agent.
inline constexpr char kIsStale[] = "is_stale";

}  // namespace column

// Zeros for the columns that `count` environments fill in one step: all but the agent's.
Arrays BlankRows(const Spaces& spaces, int64_t count);

}  // namespace dreamweir
