#include "common/agents/retrieval/votes.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

namespace retrieval = agents::retrieval;

// The file has samples for L2 apart from the means for KL, where Dreamweir keeps the means alone.
retrieval::Memory Fill(const Case& one, const char* latents) {
  const Tensor mean = one.Input(latents);
  const Tensor action = one.Input("action").view({mean.size(0), -1});
  retrieval::Memory memory(one.inputs.at("capacity"), mean.size(1), action.size(1), one.type);
  for (int64_t first = 0; first < mean.size(0); first += 5) {
    const auto part = [&](const Tensor& x) { return x.slice(0, first, first + 5); };
    const Tensor ends = part(one.Input("episode_end"));
    memory.Insert({part(mean), part(one.Input("log_variance")), part(action), 0 * ends, 0 * ends,
                   0 * ends + 1, ends});
  }
  return memory;
}

void CheckPlan(const Case& one, const retrieval::Votes& votes, const Json& expected) {
  const auto length = votes.Length().item<int64_t>();
  one.Expect("actions", votes.Majority()[0].slice(0, 0, length).flatten(), expected.at("actions"));
  if (!expected.contains("probabilities")) return;
  const Tensor shares =
      torch::zeros({length, one.inputs.at("num_actions").get<int64_t>()}, one.type);
  shares.scatter_(1, votes.actions[0].slice(0, 0, length).squeeze(-1).to(torch::kInt64),
                  votes.Shares()[0].slice(0, 0, length));
  one.Expect("probabilities", shares, expected.at("probabilities"));
}

TEST(RetrievalReference, SearchesAndPlans) {
  const auto check = [](const Case& one) {
    for (size_t i = 0; const Json& asked : one.inputs.at("queries")) {
      SCOPED_TRACE(asked.dump());
      const Json& expected = one.expected.at("results").at(i++);
      const auto row = [&](const char* key) {
        return asked.value(key, Json()).is_null() ? Tensor()
                                                  : ToTensor(asked.at(key), one.type).view({1, -1});
      };
      const char* latents = asked.contains("latent") ? "latent" : "mean";
      const retrieval::Memory memory = Fill(one, latents);
      const retrieval::Neighbours found =
          memory.Search({row(latents), row("log_variance"), row("action")}, asked.value("k", 1));
      const Tensor entries = ToTensor(expected.at("entry"), torch::kInt64).flatten();
      EXPECT_TRUE(found.entries[0].equal(entries)) << found.entries;
      EXPECT_TRUE(memory.At(entries).mean.equal(one.Input(latents).index_select(0, entries)));
      if (asked.contains("horizon")) {
        CheckPlan(one, {memory, found, asked.at("horizon")}, expected);
        continue;
      }
      EXPECT_TRUE(CloseEach(found.distances[0], ToTensor(expected.at("distance")).flatten(),
                            one.tolerance));
      EXPECT_EQ(found.filtered.item<bool>(), expected.at("filtered"));
    }
  };
  ForEachCase("retrieval", NamedLike(""), check, 1e-6);
}

}  // namespace
}  // namespace dreamweir::test
