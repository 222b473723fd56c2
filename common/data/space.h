// Describes an environment's observations and actions, and the columns that record its steps.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/data/array.h"

namespace dreamweir {

// Returns whether an observation is uint8 [height, width, channels], which always means an image.
inline bool IsByteImage(const ArrayType& observation) {
  return observation.dtype == DType::kUint8 && observation.shape.size() == 3;
}

struct ActionSpace {
  static ActionSpace Discrete(int64_t choices);
  static ActionSpace MultiDiscrete(std::vector<int64_t> choices);
  static ActionSpace MultiBinary(int64_t size);
  static ActionSpace Continuous(std::vector<float> low, std::vector<float> high);

  bool continuous() const { return choices.empty(); }

  // One action has this type: int64 if it is discrete, and float32 if it is continuous.
  ArrayType type;
  // A discrete space has the number of choices for each element of an action.
  std::vector<int64_t> choices;
  // A continuous space has finite bounds for each element of an action.
  std::vector<float> low, high;
};

struct UserEncoder;

struct Spaces {
  // Returns whether agents read an observation as an image. They read any other as a flat vector.
  bool IsImage(const std::string& name) const {
    return IsByteImage(observations.at(name)) || float_images.contains(name);
  }

  std::map<std::string, ArrayType> observations;
  std::map<std::string, ActionSpace> actions;
  std::string layout;  // This is an environment server's own description of the spaces.
  // Maps each discrete observation to the lengths of its concatenated one-hot vectors. The list is
  // empty for an observation of booleans.
  std::map<std::string, std::vector<int64_t>> discrete;
  // These observations are float32 images in arbitrary units, so an agent must normalize them.
  std::set<std::string> float_images;
  std::vector<std::string> notes;  // The environment's server sends these remarks for the user.
  bool has_action_mask = false;    // Rows have the column kActionMask.
  // Only a critic may read these. `discrete` and `float_images` may name them too.
  std::map<std::string, ArrayType> critic_observations;
  double steps_per_second = 0;  // Videos play at this rate. It is 0 if the environment has none.
  // The user's network was exported for exactly these observations, so it travels with them. It is
  // null if the agent uses its own encoder. No environment sets it, and spaces.json leaves it out.
  std::shared_ptr<const UserEncoder> encoder;
};

// Returns the spaces with the critic's own observations in place of the policy's.
Spaces CriticSpaces(const Spaces& spaces);
// Returns how many choices the discrete actions have in all, which is the width of an action mask.
int64_t CountChoices(const Spaces& spaces);

// Returns whether an image is a board: one of at most 256 pixels, each a cell of a grid, which a
// dense layer reads best.
bool IsBoard(const ArrayType& image);
bool HasImages(const Spaces& spaces);
// Returns whether some observation is an image that is larger than a board.
bool HasPictures(const Spaces& spaces);

// A row holds an observation, the reward and flags received on arriving at it, and the action taken
// next. An episode of L actions has L + 1 rows. Truncation by a time limit sets kIsLast without
// kIsTerminal, and a life lost with env.life_loss sets kIsTerminal without kIsLast.
namespace column {

inline std::string Observation(std::string_view name) { return "observation/" + std::string(name); }
inline std::string Action(std::string_view name) { return "action/" + std::string(name); }
inline constexpr char kReward[] = "reward";           // float32
inline constexpr char kIsFirst[] = "is_first";        // uint8
inline constexpr char kIsLast[] = "is_last";          // uint8
inline constexpr char kIsTerminal[] = "is_terminal";  // uint8
inline constexpr const char* kFlags[] = {kIsFirst, kIsLast, kIsTerminal};
// This uint8 column has a byte for each choice of each discrete action, in the order of the
// actions' names. It is 1 if the row's action may take that choice. Each element has a legal
// choice.
inline constexpr char kActionMask[] = "action_mask";
// This uint8 column exists only in dreams, where it marks the real frames that open the dream. Such
// a row has the action that was really taken, advances an agent's state, and carries no loss.
inline constexpr char kIsContext[] = "is_context";
// This int64 column counts the updates that had trained the weights that chose the action.
inline constexpr char kWeightVersion[] = "weight_version";

}  // namespace column

// Returns the columns that `count` environments fill in one step, shaped [count, ...]: zeros for
// the observations, the reward and kFlags, and any action mask with all choices legal.
Arrays BlankRows(const Spaces& spaces, int64_t count);

}  // namespace dreamweir
