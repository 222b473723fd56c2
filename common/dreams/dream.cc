#include "common/dreams/dream.h"

#include <algorithm>

#include "common/base/seeds.h"
#include "common/base/status.h"

namespace dreamweir::dreams {
namespace {

using nn::Select;

Arrays BlankActions(const Spaces& spaces, int64_t count) {
  Arrays actions;
  for (const auto& [name, space] : spaces.actions)
    actions[column::Action(name)] = Array(space.type.Times(count));
  return actions;
}

}  // namespace

Spawner InTurn(std::vector<Spawn> spawns, size_t first) {
  return [spawns = std::move(spawns), next = first]() mutable -> absl::StatusOr<Spawn> {
    return spawns[next++ % spawns.size()];
  };
}

Dream::Dream(WorldModel& model, Spaces spaces, Spawner spawner, Options options)
    : model_(model),
      spaces_(std::move(spaces)),
      spawner_(std::move(spawner)),
      options_(options),
      episodes_(options.count) {
  const c10::InferenceMode inference;
  Spawn blank{BlankRows(spaces_, 1)};
  blank.rows.merge(BlankActions(spaces_, 1));
  state_ = nn::Clone(model_.Begin(std::vector(size(), blank)));
}

absl::Status Dream::Capture(nn::GraphRecorder& recorder) {
  const c10::InferenceMode inference;
  Tensors inputs = nn::ToTensors(BlankActions(spaces_, size()), model_.device());
  inputs.insert(state_.begin(), state_.end());
  return graph_.Capture(
      recorder,
      [&](const Tensors& held, const nn::Noise& noise) {
        return model_.Step(held, noise, options_.details);
      },
      inputs);
}

void Dream::Reseed(uint64_t seed) {
  options_.seed = seed;
  model_steps_ = 0;
}

absl::StatusOr<Arrays> Dream::Reset() {
  for (Episode& episode : episodes_) episode.ended = true;
  return Advance({});
}

absl::StatusOr<Arrays> Dream::Step(const Arrays& actions) {
  DW_RETURN_IF_ERROR(CheckActions(actions));
  return Advance(actions);
}

absl::Status Dream::CheckActions(const Arrays& actions) const {
  for (const auto& [name, space] : spaces_.actions) {
    const auto found = actions.find(column::Action(name));
    if (found == actions.end() || found->second.type() != space.type.Times(size()))
      return InvalidArgument(column::Action(name), " must be ",
                             space.type.Times(size()).ToString());
    if (FindNonFinite(found->second)) return InvalidArgument(found->first, " is not finite");
    if (space.continuous()) continue;
    for (size_t i = 0; const int64_t choice : found->second.values<int64_t>()) {
      if (const int64_t count = space.choices[i++ % space.choices.size()];
          choice < 0 || choice >= count) {
        return InvalidArgument(found->first, " must be from 0 to ", count - 1, ", not ", choice);
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Arrays> Dream::Advance(const Arrays& actions) {
  const c10::InferenceMode inference;
  std::vector<int64_t> ended;
  std::vector<int64_t> dreaming;
  for (int64_t i = 0; i < size(); ++i) {
    Episode& episode = episodes_[i];
    if (episode.ended) {
      ended.push_back(i);
    } else if (++episode.row >= episode.spawn.frames()) {
      dreaming.push_back(i);
    }
  }
  DW_RETURN_IF_ERROR(Respawn(ended));

  Arrays rows = BlankRows(spaces_, size());
  rows.merge(BlankActions(spaces_, size()));
  rows[column::kIsContext] = Array({DType::kUint8, {size()}});
  details_.clear();
  if (!dreaming.empty()) Imagine(dreaming, actions, rows);
  for (int64_t i = 0; i < size(); ++i) {
    auto& [spawn, row, has_ended] = episodes_[i];
    const auto flag = [&](const char* name) -> uint8_t& {
      return rows.at(name).values<uint8_t>()[i];
    };
    const int64_t dreamed = row + 1 - spawn.frames();
    for (const auto& [name, column] : spawn.rows) {
      if (dreamed <= 0 && rows.contains(name))
        std::ranges::copy(column.row<char>(row), rows.at(name).row<char>(i).begin());
    }
    if (row == 0) rows.at(column::kReward).values<float>()[i] = 0;
    has_ended = flag(column::kIsTerminal) != 0 || dreamed >= options_.horizon;
    flag(column::kIsFirst) = row == 0 ? 1 : 0;
    flag(column::kIsLast) = has_ended ? 1 : 0;
    flag(column::kIsContext) = dreamed < 0 ? 1 : 0;
  }
  return rows;
}

absl::Status Dream::Respawn(const std::vector<int64_t>& indices) {
  if (indices.empty()) return absl::OkStatus();
  std::vector<Spawn> spawns(indices.size());
  for (Spawn& spawn : spawns) {
    DW_ASSIGN_OR_RETURN(spawn, spawner_());
  }
  const Tensor places = torch::tensor(indices).to(model_.device());
  for (const auto& [name, fresh] : model_.Begin(spawns))
    state_.at(name).index_copy_(0, places, fresh);
  for (size_t i = 0; i < indices.size(); ++i)
    episodes_[indices[i]] = {std::move(spawns[i]), 0, /*ended=*/false};
  return absl::OkStatus();
}

void Dream::Imagine(const std::vector<int64_t>& indices, const Arrays& actions, Arrays& rows) {
  const torch::Device device = model_.device();
  Tensors inputs = state_;
  for (const auto& [name, space] : spaces_.actions)
    inputs[column::Action(name)] = nn::View(actions.at(column::Action(name))).to(device);
  const Tensor host_places = torch::tensor(indices);
  const Tensor places = host_places.to(device);
  const nn::SeededNoise noise(DeriveSeed(options_.seed, model_steps_++), 0,
                              graph_.ready() ? size() : std::ssize(indices), device);
  // A graph has a fixed batch size, so it also steps the environments that do not need it.
  const Tensors outputs = graph_.ready()
                              ? Select(graph_(inputs, noise), places)
                              : model_.Step(Select(inputs, places), noise, options_.details);
  for (const auto& [name, output] : outputs) {
    if (state_.contains(name)) {
      state_.at(name).index_copy_(0, places, output);
      continue;
    }
    Arrays& target = name.starts_with(kDetail) ? details_ : rows;
    const ArrayType picture{DType::kUint8, output.sizes().slice(1).vec()};
    nn::View(target.try_emplace(name, picture.Times(size())).first->second)
        .index_copy_(0, host_places, output.cpu());
  }
  frames_ += std::ssize(indices);
}

}  // namespace dreamweir::dreams
