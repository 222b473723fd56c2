// dreamweir-replay by itself, and replay within a run.
#include "tests/support/replay.h"

#include <atomic>
#include <csignal>
#include <random>
#include <thread>

#include "common/base/memory.h"
#include "tests/end_to_end/harness.h"

namespace dreamweir::test {
namespace {

using Stub = v1::ReplayService::Stub;
using Shard = rpc::Peer<v1::ReplayService>;

class StandaloneTest : public ::testing::Test {
 protected:
  // Again, it takes the same port.
  void Start(Words flags) {
    const Path file = directory_ / "address";
    std::filesystem::remove(file);
    flags.insert(flags.end(), {"--listen", address_, "--address-file", file});
    server_ = std::make_unique<Client>(flags, "dreamweir-replay");
    Await("the shard", [&] { return Exists(file); });
    address_ = Must(ReadFile(file));
  }

  Shard Connect() const { return {"the shard", address_, absl::Minutes(2)}; }
  v1::DescribeResponse Describe() const {
    return Must(Connect().Call(&Stub::Describe, v1::DescribeRequest(), {}));
  }

  // Ten times the capacity, from four writers, in chunks of all sizes.
  void ExpectBoundedMemory(int64_t image_bytes, int most_rows, int chunks_per_request) {
    constexpr int64_t kCapacity = 128 << 20;
    Start({absl::StrCat("--capacity=", kCapacity), "--selector=prioritized", "--dir",
           directory_ / "rows"});
    const ChunkStyle style{.image_bytes = image_bytes};
    Must(Connect().Call(&Stub::Append, AppendOf({MakeChunk({9}, 64, style)}), {}));

    // It asks for gigabytes in each of many calls, and reads nothing.
    const auto stalled = v1::ReplayService::NewStub(rpc::Connect(address_));
    grpc::CompletionQueue never_polled;
    std::deque<grpc::ClientContext> contexts;
    std::vector<std::unique_ptr<grpc::ClientAsyncReader<v1::SampleResponse>>> calls(100);
    for (auto& call : calls)
      call = stalled->AsyncSample(&contexts.emplace_back(), SampleOf(1'000'000, 32), &never_polled,
                                  nullptr);

    std::vector<std::jthread> writers(4);
    for (uint64_t stream = 0; std::jthread& writer : writers) {
      writer = std::jthread([&, stream = stream++] {
        const Shard shard = Connect();
        std::mt19937 random(stream);
        Key next{stream};
        for (int64_t bytes = 0; bytes < 10 * kCapacity / 4;) {
          v1::AppendRequest request;
          for (int i = 0; i < chunks_per_request; ++i) {
            const int rows = std::uniform_int_distribution(1, most_rows)(random);
            bytes += replay::Chunk::BytesFor(*request.add_chunks() = MakeChunk(next, rows, style));
            next.row += rows;
          }
          Must(shard.Call(&Stub::Append, request, {}));
        }
      });
    }
    writers.clear();
    std::vector<SampledSequence> drawn;
    Must(Connect().ReadOnce(&Stub::Sample, SampleOf(16, 64), {},
                            [&](const v1::SampleResponse& response) {
                              Unpack(response, MakeWindow(0, 64), drawn);
                              return absl::OkStatus();
                            }));
    EXPECT_EQ(drawn.size(), 16) << "the stalled reader holds up nobody else";
    EXPECT_GT(Describe().sampled_rows(), 16 * 64 + 16 * 32) << "it has been sent something";
    EXPECT_GT(Describe().used_bytes(), 0.95 * kCapacity);
    const int64_t peak = PeakResidentBytes(server_->pid());
    RecordProperty("peak_mebibytes", static_cast<int>(peak >> 20));
    EXPECT_GT(peak, kCapacity / 2);
    EXPECT_LT(peak, 1.15 * kCapacity + (64 << 20));

    for (grpc::ClientContext& context : contexts) context.TryCancel();
    never_polled.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; never_polled.Next(&tag, &ok);) {
    }
  }

  TemporaryDirectory directory_;
  std::string address_ = "127.0.0.1:0";
  std::unique_ptr<Client> server_;
};

TEST_F(StandaloneTest, MemoryStaysInBudgetWithImagesAndAStalledReader) {
  ExpectBoundedMemory(12'288, 32, 2);
}
TEST_F(StandaloneTest, MemoryStaysInBudgetWithTinyChunksAndAStalledReader) {
  ExpectBoundedMemory(16, 8, 200);
}

TEST_F(StandaloneTest, AfterKillsUnderLoadEveryAcknowledgedChunkIsThereOnce) {
  const Words flags = {"--dir", directory_ / "rows", "--selector=queue", "--capacity=1GiB"};
  Start(flags);
  std::array<std::atomic<int64_t>, 4> acknowledged{};
  std::vector<std::jthread> writers(acknowledged.size());
  for (uint64_t stream = 0; std::jthread& writer : writers) {
    writer = std::jthread([&rows = acknowledged[stream], stream,
                           shard = Connect()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); rows += 8)
        Must(shard.Call(&Stub::Append,
                        AppendOf({MakeChunk({stream, 0, rows}, 8, {.image_bytes = 1000})}), {}));
    });
    ++stream;
  }
  const auto total = [&] {
    return std::accumulate(acknowledged.begin(), acknowledged.end(), int64_t{0});
  };
  for (int kill = 0; kill < 4; ++kill) {
    Await("more rows", [&, before = total()] { return total() > before + 2000; });
    server_->Signal(SIGKILL);
    server_->Wait();
    const int64_t before = total();
    Start(flags);
    EXPECT_GE(Describe().restored_rows(), before);
    EXPECT_THAT(server_->err(), AllOf(HasSubstr("loading"), HasSubstr("restored")));
  }
  writers.clear();

  // A queue gives each of its rows exactly once.
  std::vector<SampledSequence> drawn;
  Must(Connect().ReadOnce(&Stub::Sample, SampleOf(100'000'000, 1), {},
                          [&](const v1::SampleResponse& response) {
                            Unpack(response, MakeWindow(0, 1), drawn);
                            return absl::OkStatus();
                          }));
  std::array<int64_t, 4> next{};
  for (const SampledSequence& one : drawn) ASSERT_EQ(one.key.row, next.at(one.key.stream)++);
  for (size_t stream = 0; stream < next.size(); ++stream)
    EXPECT_EQ(next[stream], acknowledged[stream]);
  server_->Signal(SIGTERM);
  EXPECT_EQ(server_->Wait().code, 0);
}

TEST_F(StandaloneTest, BadFlagsAreNamed) {
  Start({"--dir", directory_ / "rows"});
  for (const auto& [flags, words] :
       std::vector<std::pair<Words, std::string>>{{{"--selector=newest"}, "one of uniform"},
                                                  {{"--capacity=lots"}, "capacity"},
                                                  {{"--capacity=900000GiB"}, "has only"},
                                                  {{"--table=../up"}, "--table"},
                                                  {{"--listen", address_}, "port is taken"},
                                                  {{"--dir", directory_ / "rows"}, "in use"}}) {
    const Result result = Client(flags, "dreamweir-replay").Wait();
    EXPECT_EQ(result.code, 2) << words;
    EXPECT_THAT(result.err, HasSubstr(words));
  }
}

using ReplayRunTest = RunTest;

TEST_F(ReplayRunTest, EachSelectorTrainsOnTwoRanks) {
  for (const std::string selector : {"prioritized", "recency", "queue"}) {
    run_ = RunDirectory(directory_ / selector);
    const Result result =
        Dreamweir(Train({"replay.selector=" + selector, "learners.count=2", "stop.updates=100"}));
    EXPECT_EQ(result.code, 0) << result.err;
    EXPECT_EQ(Summary().at("updates"), 100);
    EXPECT_EQ(Exists(run_.replay(1, "real") / "priorities-000000000001.segment"),
              selector == "prioritized");
  }
  // Each step is trained on once, and the actors stay only a few batches ahead.
  EXPECT_GT(Summary().at("env_steps"), 100 * 24 * 0.9);
  EXPECT_LT(Summary().at("env_steps"), 100 * 24 + 300);
}

TEST_F(ReplayRunTest, AResumeKeepsItsRowsWithFewerShardsAndWarnsOfDamage) {
  ASSERT_EQ(Dreamweir(Train({"stop.env_steps=3000", "replay.prefill=2900"})).code, 0);
  const int64_t updates = Summary().at("updates");
  Must(AppendToFile(run_.replay(1, "real") / "rows-000000000001.segment", "torn"));
  const Result result =
      Dreamweir(Train({"stop.env_steps=3300", "replay.prefill=2900", "replay.shards=1"}));
  ASSERT_EQ(result.code, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("4 torn or corrupt bytes"));
  EXPECT_THAT(Must(ReadFile(run_.log("replay-0"))), HasSubstr("restored the newest 3,"));
  EXPECT_NEAR(Summary().at("updates"), updates + 300 / 6.0, 10)
      << "no second prefill, and no burst";
}

TEST_F(ReplayRunTest, WithoutDurabilityNothingIsStored) {
  ASSERT_EQ(Dreamweir(Train({"stop.updates=2", "replay.durable=false"})).code, 0);
  EXPECT_THAT(ListDirectory(run_.root() / "replay"), IsEmpty());
}

TEST_F(ReplayRunTest, CheckPrintsTheMemoryAndTrainRefusesTooMuch) {
  const Result checked = Dreamweir({"check", TinyConfig(), "replay.capacity=100000GiB"});
  EXPECT_EQ(checked.code, 0);
  EXPECT_THAT(checked.out, HasSubstr("replay    at most 115000.1GiB"));
  EXPECT_THAT(checked.err, HasSubstr("train would refuse"));
  const Result trained = Dreamweir(Train({"replay.capacity=100000GiB"}));
  EXPECT_EQ(trained.code, 2);
  EXPECT_THAT(trained.err, HasSubstr("replay.capacity"));
  EXPECT_FALSE(Exists(run_.root()));
}

TEST(BenchTest, ReplayReportsBothRates) {
  const Json result = Dreamweir({"bench", "replay", "replay.capacity=32MiB", "replay.shards=2",
                                 "--seconds", "1", "--json"})
                          .json();
  EXPECT_GT(result.at("inserted_steps_per_second"), 0);
  EXPECT_GT(result.at("sampled_steps_per_second"), 0);
  EXPECT_GT(result.at("stored_bytes_per_step"), 64 * 64 * 3);
}

TEST(BenchTest, ASwarmsRowsAreStoredOnceAndAllGetWeights) {
  const Json result = Client({"actors.count=20", "replay.capacity=128MiB", "--seconds=3",
                              "--steps-per-second=64", "--publish-every=0.2", "--hosts=3"},
                             "swarm")
                          .Wait()
                          .json();
  EXPECT_GE(result.at("acknowledged_steps"), 20 * 64);
  EXPECT_EQ(result.at("stored_steps"), result.at("acknowledged_steps"));
  EXPECT_GT(result.at("fewest_deliveries_to_one"), 0);
}

}  // namespace
}  // namespace dreamweir::test
