#include "common/replay/selectors/selector.h"

#include <algorithm>
#include <cmath>

namespace dreamweir::replay {
namespace {

constexpr std::string_view kNames[] = {"uniform", "prioritized", "recency", "newest_quarter",
                                       "queue"};
// With more windows in use than this, trees are rebuilt all the time.
constexpr size_t kMostViews = 4;
// Recency weights stay within 2 to plus or minus this, so that sums neither overflow nor vanish.
constexpr double kMostHalfLives = 400;
// With kNewestQuarter, this share of the draws goes to the newest quarter of the sequences.
constexpr double kShareOfNewestQuarter = 0.7;

// The starts in `chunk` of whole sequences that need no row before `floor`.
std::pair<int64_t, int64_t> StartsIn(const Chunk& chunk, const Window& window, int64_t floor) {
  const int64_t first = std::max(chunk.begin(), std::max(floor, chunk.run->begin) + window.lead);
  const int64_t end = std::min(chunk.end(), chunk.run->end - window.length + 1);
  return {(first + window.stride - 1) / window.stride * window.stride, std::max<int64_t>(end, 0)};
}

bool IsUnweighted(Selector::Kind kind) {
  return kind == Selector::Kind::kUniform || kind == Selector::Kind::kNewestQuarter;
}

}  // namespace

std::string_view Selector::NameOf(Kind kind) { return kNames[static_cast<int>(kind)]; }

std::optional<Selector::Kind> Selector::KindOf(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == std::end(kNames)) return std::nullopt;
  return static_cast<Kind>(found - kNames);
}

void Selector::Pushed(Chunk& chunk, std::span<const float> priorities) {
  if (options_.kind == Kind::kQueue) chunk.weights.assign(chunk.starts(), kWaiting);
  if (options_.kind == Kind::kPrioritized) {
    chunk.weights.reserve(priorities.size());
    for (const float priority : priorities) chunk.weights.push_back(WeightFor(priority));
  }
  // A window that was asked for before the first chunk could not know the state interval.
  if (chunk.serial == 0) views_.clear();
  // A tree that is used up is built anew when it is next needed.
  views_.remove_if([&](const View& view) {
    return chunk.serial - view.first_serial >= view.tree.size() ||
           HalfLivesSince(view, ring_.next_position()) > kMostHalfLives;
  });
  for (View& view : views_) {
    // The sequences that end in this chunk are new.
    for (const Chunk* at = &chunk; at != nullptr && at->end() + view.window.length > chunk.begin();
         at = at->previous) {
      if (at->begin() + view.window.length <= chunk.end()) Refresh(view, *at);
    }
  }
}

void Selector::WillPop(const Chunk& oldest) {
  for (View& view : views_) {
    for (const Chunk* at = &oldest; at != nullptr && at->begin() < oldest.end() + view.window.lead;
         at = at->next) {
      Refresh(view, *at, oldest.end());
    }
  }
}

double Selector::WeightFor(float priority) const {
  return priority == 0 ? 0 : std::pow(double{priority}, options_.priority_exponent);
}

void Selector::SetWeight(Start start, double weight) {
  start.chunk->weights[start.chunk->SlotOf(start.row)] = weight;
  for (View& view : views_) Refresh(view, *start.chunk);
}

double Selector::Mass(const Window& window) {
  const View& view = ViewOf(window);
  return view.tree.total() * std::exp2(-HalfLivesSince(view, ring_.next_position()));
}

Selector::Choice Selector::Choose(const Window& window, double fraction) {
  const View& view = ViewOf(window);
  double density = 1;  // This is the sampling density here, relative to a uniform one.
  if (options_.kind == Kind::kNewestQuarter) {
    const bool is_new = fraction >= 1 - kShareOfNewestQuarter;
    density = is_new ? kShareOfNewestQuarter / 0.25 : (1 - kShareOfNewestQuarter) / 0.75;
    fraction = is_new ? 1 - (1 - fraction) / density : fraction / density;
  }
  auto [leaf, rest] = view.tree.Find(fraction * view.tree.total());
  Chunk& chunk = ring_.chunks()[view.first_serial + leaf - ring_.oldest_serial()];
  Choice choice{};
  for (auto [row, end] = StartsIn(chunk, window, 0); row < end && rest >= 0; row += window.stride) {
    const double weight = WeightOf(view, chunk, row);
    if (weight > 0) choice = {{&chunk, row}, density * weight / view.tree.total()};
    rest -= weight;
  }
  return choice;
}

Selector::View& Selector::ViewOf(const Window& window) {
  if (const auto found = std::ranges::find(views_, window, &View::window); found != views_.end()) {
    views_.splice(views_.begin(), views_, found);
    return views_.front();
  }
  if (views_.size() == kMostViews) views_.pop_back();
  View view{window, ring_.oldest_serial(), ring_.next_position(), SumTree({}, 1)};
  std::vector<double> masses;
  masses.reserve(ring_.chunks().size());
  for (const Chunk& chunk : ring_.chunks()) masses.push_back(MassOf(view, chunk));
  view.tree = SumTree(masses, std::ssize(masses) * 5 / 4 + 64);
  return views_.emplace_front(std::move(view));
}

double Selector::WeightOf(const View& view, const Chunk& chunk, int64_t start) const {
  if (IsUnweighted(options_.kind)) return 1;
  if (options_.kind != Kind::kRecency) return std::max(0.0, chunk.weights[chunk.SlotOf(start)]);
  const double half_lives = HalfLivesSince(view, chunk.position + start - chunk.begin() + 1);
  return std::exp2(std::max(half_lives, -kMostHalfLives));
}

double Selector::MassOf(const View& view, const Chunk& chunk, int64_t floor) const {
  auto [row, end] = StartsIn(chunk, view.window, floor);
  if (IsUnweighted(options_.kind))
    return static_cast<double>(CountStarts(row, end, view.window.stride));
  double mass = 0;
  for (; row < end; row += view.window.stride) mass += WeightOf(view, chunk, row);
  return mass;
}

void Selector::Refresh(View& view, const Chunk& chunk, int64_t floor) const {
  view.tree.Set(chunk.serial - view.first_serial, MassOf(view, chunk, floor));
}

double Selector::HalfLivesSince(const View& view, int64_t position) const {
  if (options_.kind != Kind::kRecency) return 0;
  return static_cast<double>(position - view.unit_position) / options_.half_life;
}

}  // namespace dreamweir::replay
