#include <cmath>

#include "common/data/array_proto.h"
#include "common/data/space_proto.h"
#include "common/envs/make_env.h"
#include "common/rpc/transport.h"
#include "dreamweir/v1/environment.grpc.pb.h"
#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

// Somebody else's server, which answers a reset with rows that `spoil` has had its way with.
class Server final : public v1::EnvironmentService::Service {
 public:
  explicit Server(std::function<void(Spaces&, Arrays&)> spoil) : spoil_(std::move(spoil)) {}

  grpc::Status Play(grpc::ServerContext* /*context*/,
                    grpc::ServerReaderWriter<v1::PlayResponse, v1::PlayRequest>* stream) override {
    for (v1::PlayRequest request; stream->Read(&request);) {
      Spaces spaces{{{"x", {DType::kFloat32, {2}}}}, {{"a", ActionSpace::Continuous({0}, {1})}}};
      Arrays rows = BlankRows(spaces, 1);
      rows.at(column::kIsFirst).values<uint8_t>()[0] = 1;
      spoil_(spaces, rows);
      if (rows.empty() && request.has_reset()) continue;
      v1::PlayResponse response;
      *response.mutable_spaces() = ToProto(spaces);
      if (const auto packed = rows.extract("packed"))
        response.set_packed_rows(packed.mapped().bytes());
      MoveToProto(std::move(rows), *response.mutable_rows());
      stream->Write(response);
    }
    return grpc::Status::OK;
  }

 private:
  std::function<void(Spaces&, Arrays&)> spoil_;
};

std::string ErrorOf(std::function<void(Spaces&, Arrays&)> spoil) {
  Server service(std::move(spoil));
  const auto server = Must(rpc::Server::Start("127.0.0.1:0", {&service}));
  const auto env = envs::MakeEnv(
      TinySpec({"env.id=grpc://" + server.address(), "env.timeout_seconds=3"}).env(), {});
  return std::string((env.ok() ? (*env)->Reset().status() : env.status()).message());
}

TEST(RemoteEnvTest, NothingThatAServerSendsIsTakenOnTrust) {
  EXPECT_EQ(ErrorOf([](Spaces&, Arrays&) {}), "");
  EXPECT_THAT(ErrorOf([](Spaces&, Arrays& rows) { rows.erase("reward"); }),
              HasSubstr("reward: it is missing"));
  EXPECT_THAT(ErrorOf([](Spaces&, Arrays& rows) { rows["observation/x"] = Numbers({1}); }),
              HasSubstr("observation/x: it must be F32[1,2], but is I64[1]"));
  EXPECT_THAT(
      ErrorOf([](Spaces&, Arrays& rows) { rows["observation/x"].values<float>()[1] = NAN; }),
      HasSubstr("observation/x: it must be finite, but has nan"));
  EXPECT_THAT(ErrorOf([](Spaces&, Arrays& rows) { rows["is_first"].values<uint8_t>()[0] = 0; }),
              HasSubstr("the flags of environment 0 are out of order"));
  EXPECT_THAT(ErrorOf([](Spaces& spaces, Arrays&) { spaces.actions["a"].high[0] = INFINITY; }),
              HasSubstr("action a: it cannot range from 0 to inf"));
  EXPECT_THAT(ErrorOf([](Spaces&, Arrays& rows) { rows["packed"] = Numbers({1}); }),
              HasSubstr("packed_rows must have 15 bytes, but has 8"));
  EXPECT_THAT(ErrorOf([](Spaces&, Arrays& rows) { rows.clear(); }),
              HasSubstr("no answer within env.timeout_seconds, 3"));
}

TEST(RemoteEnvTest, AMaskMustLeaveEachElementAChoice) {
  const auto with_mask = [](const std::vector<uint8_t>& mask) {
    return ErrorOf([&](Spaces& spaces, Arrays& rows) {
      spaces.actions["menu"] = ActionSpace::MultiDiscrete({2, 2});
      spaces.has_action_mask = true;
      Array& column = rows[column::kActionMask] = Array({DType::kUint8, {1, std::ssize(mask)}});
      std::ranges::copy(mask, column.values<uint8_t>().begin());
    });
  };
  EXPECT_EQ(with_mask({0, 1, 1, 0}), "");
  EXPECT_THAT(with_mask({1, 1, 0, 0}), HasSubstr("leaves menu no legal choice"));
  EXPECT_THAT(with_mask({1, 1, 1}), HasSubstr("action_mask: it must be U8[1,4]"));
}

}  // namespace

}  // namespace dreamweir::test
