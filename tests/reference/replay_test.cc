// rlpyt's replay. Its rows are in the transition layout, and are converted to Dreamweir's.
#include <set>

#include "common/data/space.h"
#include "common/replay/table/table.h"
#include "common/rl/transitions.h"
#include "tests/reference/cases.h"

namespace dreamweir::test {
namespace {

// One environment's rows, [rows, 1, ...]. Each episode gains a last row, which holds only the
// reward and the flags of arriving there; its observation is not in the files.
struct Arrival {
  Arrival(const Tensor& reward, const Tensor& done, const Tensors& others, int64_t padding = 0) {
    const Tensor ended = done.to(torch::kInt64);
    row_of = torch::arange(done.size(0)) + ended.cumsum(0) - ended;
    const int64_t count = done.size(0) + ended.sum().item<int64_t>() + 1 + padding;
    const auto place = [&](const Tensor& values, int64_t shift, double filler = 0) {
      Shape shape = values.sizes().vec();
      shape[0] = count + 1;
      return torch::full(shape, filler, values.options())
          .index_copy(0, row_of + shift, values)
          .slice(0, 0, count)
          .unsqueeze(1);
    };
    const Tensor flag = done.to(torch::kUInt8);
    rows = {{column::kReward, place(reward, 1)},
            {column::kIsLast, place(flag, 1)},
            {column::kIsTerminal, place(flag, 1)},
            {column::kIsFirst, place(flag, 2)}};
    for (const auto& [name, values] : others) rows[name] = place(values, 0, 99);
  }

  Tensors rows;
  Tensor row_of;  // Each step's.
};

TEST(ReplayReferenceTest, NStepReturns) {
  ForEachCase("nstep_returns", NamedLike(""), [](const Case& c) {
    const int64_t n = c.inputs.at("n");
    std::vector<Tensor> returns;
    std::vector<Tensor> done;
    for (int64_t env = 0; env < c.Input("done").size(1); ++env) {
      const Arrival arrival(c.Input("reward").select(1, env), c.Input("done").select(1, env), {});
      const auto got = rl::ComputeNStepReturns(arrival.rows, n, c.Number("gamma"));
      const Tensor steps = arrival.row_of.slice(0, 0, arrival.row_of.size(0) - n + 1);
      returns.push_back(got.returns.index_select(0, steps));
      done.push_back(got.done.index_select(0, steps).to(c.type));
    }
    c.Expect("returns", torch::cat(returns, 1));
    c.Expect("done_n", torch::cat(done, 1));
  });
}

TEST(ReplayReferenceTest, PixelControl) {
  ForEachCase("pixel_control", NamedLike(""), [](const Case& c) {
    const Tensor frames = c.Input("frames").to(torch::kUInt8).permute({0, 1, 3, 4, 2});
    std::vector<Tensor> rewards;
    std::vector<Tensor> returns;
    for (int64_t env = 0; env < frames.size(1); ++env) {
      const Tensor done = c.Input("done").select(1, env);
      const Arrival arrival(done, done, {{"image", frames.select(1, env)}});
      const auto got = rl::ComputePixelControl(arrival.rows.at("image").slice(0, 0, -1),
                                               arrival.rows.at(column::kIsLast).slice(0, 0, -1),
                                               c.inputs.at("crop"), c.inputs.at("cell"),
                                               c.Number("gamma"), c.type);
      rewards.push_back(got.rewards.index_select(0, arrival.row_of));
      returns.push_back(got.returns.index_select(0, arrival.row_of));
    }
    c.Expect("reward", torch::cat(rewards, 1));
    c.Expect("returns", torch::cat(returns, 1));
  });
}

rl::SequenceLayout LayoutOf(const Case& c) {
  return {.length = c.inputs.at("length"),
          .n = c.inputs.at("n"),
          .frame_stack = std::max<int64_t>(1, c.inputs.at("frame_stack"))};
}

// `columns` and `states` are [rows, ...].
v1::AppendRequest ChunkOf(int64_t env, int64_t row, const Tensors& columns,
                          const Tensors& states = {}, int64_t interval = 1) {
  v1::AppendRequest request;
  v1::Chunk& chunk = *request.add_chunks();
  chunk.mutable_first()->set_stream(env);
  chunk.mutable_first()->set_row(row);
  chunk.set_state_interval(interval);
  for (auto& [name, column] : nn::ToArrays(columns))
    (*chunk.mutable_columns())[name] = replay::PlainColumn(column);
  MoveToProto(nn::ToArrays(states), *chunk.mutable_states());
  return request;
}

v1::SampleRequest RequestFor(const rl::SequenceLayout& layout) {
  v1::SampleRequest request;
  request.mutable_window()->set_lead(static_cast<int>(layout.lead()));
  request.mutable_window()->set_length(static_cast<int>(layout.rows() - layout.lead()));
  return request;
}

template <typename Message>
Tensor TensorOf(const Message& message) {
  const Array array =
      Must(Array::FromBytes(Must(replay::TypeOf(message)), std::string(message.data())));
  return nn::View(array).clone();
}

// With a row for each step, a table of as many rows has exactly the ring's starts and states.
TEST(ReplayReferenceTest, AdmissibleStartsAndTheirStates) {
  ForEachCase("sequence_replay", NamedLike(""), [](const Case& c) {
    const Tensor states = c.Input("prev_state");
    const int64_t interval = c.inputs.at("state_interval");
    std::vector<v1::AppendRequest> appends;
    int64_t capacity = 0;
    for (int64_t t = 0; t < states.size(0); ++t) {
      for (int64_t env = 0; env < states.size(1); ++env) {
        const Tensor state = states.select(1, env).narrow(0, t, t % interval == 0 ? 1 : 0);
        appends.push_back(ChunkOf(env, t, {{"x", torch::zeros(1)}}, {{"state", state}}, interval));
        if (t >= states.size(0) - c.inputs.at("capacity_steps").get<int64_t>())
          capacity += replay::Chunk::BytesFor(appends.back().chunks(0));
      }
    }
    replay::Table table({capacity});
    for (const v1::AppendRequest& request : appends) Must(table.Append(request));

    v1::SampleRequest request = RequestFor(LayoutOf(c));
    for (const Json& query : c.inputs.at("queries")) {
      v1::RowKey& key = *request.add_keys();
      key.set_stream(query.at("env"));
      key.set_row(query.at("step"));
    }
    Must(table.Sample(request, [&](const v1::SampleResponse& response) {
      EXPECT_EQ(response.mass(), request.keys_size());
      for (int i = 0; i < request.keys_size(); ++i) {
        c.Expect("initial_state", TensorOf(response.states().at("state"))[i],
                 c.expected.at("sequences")[i].at("initial_state"));
      }
      return true;
    }));
  });
}

// The rows of a query's steps, read from a table. Last rows lie between, so those are more.
rl::Transitions ReadSteps(const Case& c, const Arrival& arrival, const Tensor& rows) {
  replay::Table table({1 << 20});
  const int64_t count = arrival.rows.begin()->second.size(0);
  for (int64_t row = 0; row < count; row += 5) {
    Tensors columns;
    for (const auto& [name, column] : arrival.rows)
      columns[name] = column.slice(0, row, row + 5).squeeze(1);
    Must(table.Append(ChunkOf(0, row, columns)));
  }
  rl::SequenceLayout layout = LayoutOf(c);
  layout.length = (rows[-1] - rows[0]).item<int64_t>() + 1;
  v1::SampleRequest request = RequestFor(layout);
  request.add_keys()->set_row(rows[0].item<int64_t>());
  Tensors sampled;
  Must(table.Sample(request, [&](const v1::SampleResponse& response) {
    for (const auto& [name, column] : response.columns())
      sampled[name] = TensorOf(column).transpose(0, 1);
    return true;
  }));
  return rl::ToTransitions(sampled, layout, c.Number("gamma"));
}

TEST(ReplayReferenceTest, Sequences) {
  ForEachCase("sequence_replay", NamedLike(""), [](const Case& c) {
    const rl::SequenceLayout layout = LayoutOf(c);
    const bool stacked = layout.frame_stack > 1;
    const Tensor observation =
        stacked ? c.Input("frame").to(torch::kUInt8).unsqueeze(-1) : c.Input("observation");
    for (int index = 0; const Json& query : c.inputs.at("queries")) {
      SCOPED_TRACE(query.dump());
      const Json& expected = c.expected.at("sequences")[index++];
      const int64_t env = query.at("env");
      const int64_t step = query.at("step");
      const Tensor done = c.Input("done").select(1, env);
      const Arrival arrival(c.Input("reward").select(1, env), done,
                            {{"observation/x", observation.select(1, env)},
                             {"action/a", c.Input("action").select(1, env)}},
                            layout.n);
      const Tensor rows = arrival.row_of.narrow(0, step, layout.length + layout.n);
      const rl::Transitions got = ReadSteps(c, arrival, rows);
      const auto steps = [&](const Tensor& x) {
        return x.index_select(0, rows - rows[0]).squeeze(1).to(c.type);
      };
      const auto trained = [&](const Tensor& x) { return steps(x).slice(0, 0, layout.length); };

      const Tensor observed = steps(got.rows.at("observation/x"));
      c.Expect("observation", stacked ? observed.squeeze(-1) : observed,
               expected.at("observation"));
      c.Expect("returns", trained(got.targets.returns), expected.at("returns"));
      c.Expect("done", trained(got.done), expected.at("done"));
      c.Expect("done_n", trained(got.targets.done), expected.at("done_n"));
      EXPECT_EQ(got.valid.sum().item<int64_t>(), rows.size(0));
      // rlpyt leaves it to its agents to zero these at an episode's start.
      const Tensor continues = 1 - done.narrow(0, step - 1, rows.size(0));
      EXPECT_TRUE(CloseEach(steps(got.previous_actions.at("action/a")),
                            continues * ToTensor(expected.at("prev_action"), c.type), c.tolerance));
      EXPECT_TRUE(CloseEach(steps(got.previous_reward),
                            continues * ToTensor(expected.at("prev_reward"), c.type), c.tolerance));
    }
  });
}

}  // namespace
}  // namespace dreamweir::test
