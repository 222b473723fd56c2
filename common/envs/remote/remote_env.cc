#include "common/envs/remote/remote_env.h"

#include <algorithm>
#include <cmath>

#include "common/base/seeds.h"
#include "common/base/text.h"
#include "common/config/schema/free_form.h"
#include "common/data/array_proto.h"
#include "common/data/space_proto.h"
#include "common/envs/remote/python_session.h"
#include "common/rpc/transport.h"
#include "common/run/episode_info.h"

namespace dreamweir::envs {
namespace {

constexpr size_t kLongestError = 2300;  // It may travel on in a call's trailers, which are small.

// Returns a 31-bit seed, since many environments accept no more.
uint32_t SeedFor(uint64_t seed, int64_t index) { return DeriveSeed(seed, index) >> 33; }

class RemoteEnv final : public Env {
 public:
  RemoteEnv(v1::EnvSpec spec, const BatchOptions& options)
      : spec_(std::move(spec)),
        size_(options.count),
        first_(options.first),
        seed_(options.seed),
        memory_(options.memory) {}

  absl::Status Open(const BatchOptions& options) {
    if (IsLocalPython(spec_)) {
      DW_ASSIGN_OR_RETURN(session_, Blame(StartPythonSession(spec_, options.stop)));
    } else {
      const std::vector<std::string> servers = ServersOf(spec_);
      const std::string& address = servers[options.first_process % servers.size()];
      DW_RETURN_IF_ERROR(Blame(rpc::CheckAddress(address)));
      session_ = ConnectSession(address, options.stop);
    }
    v1::PlayRequest request;
    v1::PlayRequest::Open& open = *request.mutable_open();
    *open.mutable_env() = spec_;
    config::RoundNumbers(*open.mutable_env()->mutable_kwargs());
    open.set_kwargs_json(config::FormatFreeForm(spec_.kwargs()));
    open.set_wrappers_json(config::FormatFreeForm(spec_.wrappers()));
    open.set_count(static_cast<int>(size_));
    open.set_drawn(static_cast<int>(std::min(size_, options.drawn)));
    open.set_seed(SeedFor(options.seed, -1 - first_));
    open.set_measure(memory_ != nullptr);
    DW_ASSIGN_OR_RETURN(const v1::PlayResponse response, Call(request));
    DW_ASSIGN_OR_RETURN(spaces_, Blame(FromProto(response.spaces())));
    for (const auto& [name, blank] : BlankRows(spaces_, 0))
      types_[name] = blank.type().Row().Times(size_);
    takes_packed_ = response.takes_packed();
    return absl::OkStatus();
  }

  const Spaces& spaces() const override { return spaces_; }
  int64_t size() const override { return size_; }
  int64_t frames() const override { return frames_; }
  void Reseed(uint64_t seed) override { seed_ = seed; }
  void Idle(int64_t index) override { idle_[index] = true; }

  std::map<std::string, double> FinalInfo(int64_t index) const override {
    const auto found = infos_.find(static_cast<int>(index));
    if (found == infos_.end()) return {};
    return {found->second.values().begin(), found->second.values().end()};
  }

  absl::StatusOr<Arrays> Reset() override {
    v1::PlayRequest request;
    v1::PlayRequest::Reset& reset = *request.mutable_reset();
    if (const std::optional<uint64_t> seed = std::exchange(seed_, std::nullopt)) {
      for (int64_t i = 0; i < size_; ++i) reset.add_seeds(SeedFor(*seed, first_ + i));
    }
    idle_.assign(size_, false);
    starts_.assign(size_, true);
    DW_RETURN_IF_ERROR(Send(request));
    return ReceiveRows();
  }

  absl::Status BeginStep(const Arrays& actions) override {
    v1::PlayRequest request;
    v1::PlayRequest::Step& step = *request.mutable_step();
    for (const auto& [name, space] : spaces_.actions) {
      const std::string key = column::Action(name);
      const Array& column = actions.at(key);
      if (takes_packed_) {
        step.mutable_packed_actions()->append(column.bytes());
      } else {
        MoveToProto({{key, column}}, *step.mutable_actions());
      }
    }
    for (int i = 0; i < size_; ++i) {
      if (idle_[i]) step.add_idle(i);
    }
    is_stepping_ = true;
    return Send(request);
  }

  absl::StatusOr<Arrays> Step(const Arrays& actions) override {
    if (!is_stepping_) DW_RETURN_IF_ERROR(BeginStep(actions));
    is_stepping_ = false;
    return ReceiveRows();
  }

  absl::StatusOr<std::optional<Array>> Render(int64_t index) override {
    v1::PlayRequest request;
    request.mutable_draw()->set_index(static_cast<int>(index));
    DW_ASSIGN_OR_RETURN(v1::PlayResponse response, Call(request));
    if (!response.has_picture()) return std::nullopt;
    DW_ASSIGN_OR_RETURN(Array picture, Blame(TakeFromProto(*response.mutable_picture())));
    if (!IsByteImage(picture.type()) || picture.bytes().empty())
      return Blame(
          InvalidArgument("its picture must be an image, not ", picture.type().ToString()));
    return picture;
  }

 private:
  template <typename Outcome>
  Outcome Blame(Outcome outcome) const {
    if (outcome.ok() || absl::IsCancelled(StatusOf(outcome))) return outcome;
    const std::string numbering =
        first_ == 0 ? "" : absl::StrCat(", counting from environment ", first_);
    return Annotate(std::move(outcome), absl::StrCat("env.id ", spec_.id(), numbering));
  }

  double TimeoutSeconds() const {
    return is_opening_ ? spec_.start_seconds() : spec_.timeout_seconds();
  }

  absl::Status Abort(const absl::Status& failure) const {
    if (failure.ok() || absl::IsCancelled(failure)) return failure;
    if (!absl::IsDeadlineExceeded(failure)) return Blame(absl::AbortedError(failure.message()));
    return Blame(absl::AbortedError(
        absl::StrCat("no answer within env.", is_opening_ ? "start" : "timeout", "_seconds, ",
                     TimeoutSeconds(), failure.message().empty() ? "" : "; ", failure.message())));
  }

  absl::Status Send(const v1::PlayRequest& request) {
    is_opening_ = request.has_open();
    return Abort(session_->Send(request, absl::Seconds(TimeoutSeconds())));
  }

  absl::StatusOr<v1::PlayResponse> Receive() {
    absl::StatusOr<v1::PlayResponse> response = session_->Receive(absl::Seconds(TimeoutSeconds()));
    DW_RETURN_IF_ERROR(Abort(response.status()));
    if (!response->error().empty())
      return Blame(absl::AbortedError(Abridge(response->error(), kLongestError)));
    frames_ = response->frames();
    if (memory_ != nullptr) *memory_ = response->memory();
    return response;
  }

  absl::StatusOr<v1::PlayResponse> Call(const v1::PlayRequest& request) {
    DW_RETURN_IF_ERROR(Send(request));
    return Receive();
  }

  absl::StatusOr<Arrays> ReceiveRows() {
    DW_ASSIGN_OR_RETURN(v1::PlayResponse response, Receive());
    const bool is_packed = !response.packed_rows().empty();
    DW_ASSIGN_OR_RETURN(Arrays rows,
                        Blame(is_packed ? Unpack(response.packed_rows()) : TakeColumns(response)));
    for (const auto& [name, column] : rows) {
      if (const auto index = FindNonFinite(column))
        return Blame(
            InvalidArgument(name, ": it must be finite, but has ", ElementOf(column, *index)));
    }
    DW_RETURN_IF_ERROR(Blame(CheckFlags(rows)));
    if (spaces_.has_action_mask) DW_RETURN_IF_ERROR(Blame(TidyMasks(rows)));
    for (const auto& [index, info] : response.infos()) DW_RETURN_IF_ERROR(Blame(CheckInfo(info)));
    infos_ = std::move(*response.mutable_infos());
    return rows;
  }

  absl::StatusOr<Arrays> Unpack(std::string_view packed) const {
    int64_t needed = 0;
    for (const auto& [name, type] : types_) needed += type.bytes();
    if (std::ssize(packed) != needed)
      return InvalidArgument("packed_rows must have ", needed, " bytes, but has ", packed.size());
    Arrays rows;
    for (const auto& [name, type] : types_) {
      rows.emplace(name,
                   Array::FromBytes(type, std::string(packed.substr(0, type.bytes()))).value());
      packed.remove_prefix(type.bytes());
    }
    return rows;
  }

  absl::StatusOr<Arrays> TakeColumns(v1::PlayResponse& response) const {
    Arrays rows;
    for (const auto& [name, type] : types_) {
      DW_ASSIGN_OR_RETURN(rows[name], Annotate(TakeColumn(response, name, type), name));
    }
    return rows;
  }

  static absl::StatusOr<Array> TakeColumn(v1::PlayResponse& response, const std::string& name,
                                          const ArrayType& type) {
    const auto found = response.mutable_rows()->find(name);
    if (found == response.mutable_rows()->end()) return InvalidArgument("it is missing");
    DW_ASSIGN_OR_RETURN(Array array, TakeFromProto(found->second));
    if (array.type() != type)
      return InvalidArgument("it must be ", type.ToString(), ", but is ", array.type().ToString());
    return array;
  }

  absl::Status CheckFlags(const Arrays& rows) {
    const auto is_first = rows.at(column::kIsFirst).values<uint8_t>();
    const auto is_last = rows.at(column::kIsLast).values<uint8_t>();
    const auto is_terminal = rows.at(column::kIsTerminal).values<uint8_t>();
    for (int64_t i = 0; i < size_; ++i) {
      const bool starts = starts_[i];
      const bool ends = is_last[i] != 0;
      starts_[i] = ends;
      if (idle_[i]) continue;
      if ((is_first[i] != 0) != starts || (starts && ends) ||
          (is_terminal[i] != 0 && !ends && !spec_.life_loss())) {
        return InvalidArgument(
            "the flags of environment ", i, " are out of order: is_first marks ",
            "just the row after a reset or is_last, and is_terminal needs is_last");
      }
    }
    return absl::OkStatus();
  }

  // Makes each byte 0 or 1. Many environments allow nothing at an episode's end. A policy acts
  // there too, although that action is disregarded, so all choices become legal.
  absl::Status TidyMasks(Arrays& rows) const {
    for (int64_t i = 0; i < size_; ++i) {
      std::span<uint8_t> rest = rows.at(column::kActionMask).row<uint8_t>(i);
      for (uint8_t& legal : rest) legal = legal != 0 ? 1 : 0;
      const bool acts = !idle_[i] && rows.at(column::kIsLast).values<uint8_t>()[i] == 0;
      for (const auto& [name, space] : spaces_.actions) {
        for (const int64_t choices : space.choices) {
          const std::span<uint8_t> own = rest.first(choices);
          rest = rest.subspan(choices);
          if (std::ranges::count(own, 1) > 0) continue;
          if (acts) {
            return InvalidArgument("the action mask of environment ", i, " leaves ", name,
                                   " no legal choice, although the episode goes on");
          }
          std::ranges::fill(own, 1);
        }
      }
    }
    return absl::OkStatus();
  }

  static absl::Status CheckInfo(const v1::EpisodeInfo& info) {
    if (info.values().size() > kMostInfoNames)
      return InvalidArgument("an episode's info may have at most ", kMostInfoNames, " numbers");
    for (const auto& [name, value] : info.values()) {
      if (name.size() <= kLongestInfoName && std::isfinite(value)) continue;
      return InvalidArgument("the info ", Abridge(name, kLongestInfoName), " must be finite, ",
                             "and have a name of at most ", kLongestInfoName, " bytes");
    }
    return absl::OkStatus();
  }

  const v1::EnvSpec spec_;
  const int64_t size_, first_;
  std::optional<uint64_t> seed_;  // Until it has been sent.
  v1::EnvMemory* memory_;
  std::unique_ptr<Session> session_;
  bool is_opening_ = false, takes_packed_ = false, is_stepping_ = false;
  Spaces spaces_;
  std::map<std::string, ArrayType> types_;
  std::vector<bool> idle_ = std::vector<bool>(size_);
  std::vector<bool> starts_ = std::vector<bool>(size_, true);  // Their next row must be a first.
  int64_t frames_ = 0;
  google::protobuf::Map<int32_t, v1::EpisodeInfo> infos_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Env>> MakeRemoteEnv(const v1::EnvSpec& spec,
                                                   const BatchOptions& options) {
  auto env = std::make_unique<RemoteEnv>(spec, options);
  DW_RETURN_IF_ERROR(env->Open(options));
  return env;
}

}  // namespace dreamweir::envs
