#include "tests/support/basics.h"

namespace dreamweir::test {
namespace {

TEST(FilesTest, AnAtomicWriteReplacesTheFileAndLeavesNothingElse) {
  const TemporaryDirectory directory;
  Must(WriteFileAtomically(directory / "file", "first"));
  Must(WriteFileAtomically(directory / "file", "second"));
  EXPECT_EQ(Must(ReadFile(directory / "file")), "second");
  EXPECT_EQ(Must(ReadFile(directory / "file", 1, 3)), "eco");
  EXPECT_THAT(ListDirectory(directory.path()), ElementsAre(directory / "file"));
}

TEST(FilesTest, ErrorsNameThePath) {
  const TemporaryDirectory directory;
  EXPECT_THAT(ReadFile(directory / "absent"), FailsWith(absl::StatusCode::kNotFound, "absent"));
  EXPECT_THAT(WriteFileAtomically(directory / "absent/file", ""),
              FailsWith(absl::StatusCode::kNotFound, "absent"));
}

TEST(FilesTest, ADirectoryHasOneHolderAtATime) {
  const TemporaryDirectory directory;
  EXPECT_FALSE(IsLocked(directory.path()));
  {
    const Descriptor lock = Must(LockDirectory(directory.path()));
    EXPECT_TRUE(IsLocked(directory.path()));
    EXPECT_THAT(LockDirectory(directory.path()),
                FailsWith(absl::StatusCode::kFailedPrecondition, "in use"));
  }
  EXPECT_FALSE(IsLocked(directory.path()));
}

}  // namespace
}  // namespace dreamweir::test
