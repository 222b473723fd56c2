#include "common/storage/object_folder.h"

#include <absl/base/call_once.h>
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <aws/core/Aws.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/utils/threading/PooledThreadExecutor.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/transfer/TransferManager.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "common/base/status.h"

namespace dreamweir::storage {
namespace {

namespace model = Aws::S3::Model;

constexpr int kParallelParts = 4;
// An object has at most 10,000 parts, so this allows 80 GiB.
constexpr uint64_t kPartBytes = 8 << 20;

std::string FirstVariable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (value != nullptr && *value != 0) return value;
  }
  return "";
}

// The bundled libcurl would look in the environment that it was built in.
std::string CertificateAuthorities() {
  std::string file = FirstVariable({"AWS_CA_BUNDLE", "SSL_CERT_FILE"});
  for (const char* usual :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"}) {
    if (file.empty() && Exists(usual)) file = usual;
  }
  return file;
}

Aws::S3::S3ClientConfiguration Configuration() {
  static absl::once_flag once;
  absl::call_once(once, [] {
    Aws::SDKOptions options;
    options.httpOptions.installSigPipeHandler = true;
    Aws::InitAPI(options);
  });
  Aws::S3::S3ClientConfiguration configuration;
  configuration.endpointOverride = FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  // A server of one's own seldom has a host name for each bucket, or knows AWS's newer checksums.
  configuration.useVirtualAddressing = configuration.endpointOverride.empty();
  configuration.checksumConfig = {Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED,
                                  Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED};
  configuration.caFile = CertificateAuthorities();
  configuration.allowSystemProxy = true;
  configuration.connectTimeoutMs = 5'000;
  configuration.requestTimeoutMs = 20'000;  // This counts only the time in which nothing moves.
  configuration.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(2, 100);
  return configuration;
}

absl::Status ToStatus(const Aws::S3::S3Error& error, std::string_view action,
                      std::string_view url) {
  const int http = static_cast<int>(error.GetResponseCode());
  const bool lacks_bucket = error.GetErrorType() == Aws::S3::S3Errors::NO_SUCH_BUCKET;
  absl::StatusCode code = absl::StatusCode::kFailedPrecondition;
  if (http == 404 && !lacks_bucket) code = absl::StatusCode::kNotFound;
  if (http < 300 || http >= 500 || error.ShouldRetry()) code = absl::StatusCode::kUnavailable;
  if (http == 401 || http == 403) code = absl::StatusCode::kPermissionDenied;
  return {code, absl::StrCat("cannot ", action, " ", url, ": ", error.GetMessage(),
                             code == absl::StatusCode::kPermissionDenied
                                 ? " (see AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)"
                                 : "")};
}

}  // namespace

struct ObjectFolder::Client {
  // Calls `take` with each page of a listing.
  absl::Status List(model::ListObjectsV2Request request, const std::string& url,
                    const std::function<void(const model::ListObjectsV2Result&)>& take) const {
    while (true) {
      const auto page = s3->ListObjectsV2(request);
      if (!page.IsSuccess()) return ToStatus(page.GetError(), "list", url);
      take(page.GetResult());
      if (!page.GetResult().GetIsTruncated()) return absl::OkStatus();
      request.SetContinuationToken(page.GetResult().GetNextContinuationToken());
    }
  }

  const Aws::S3::S3ClientConfiguration configuration = Configuration();
  const std::shared_ptr<Aws::S3::S3Client> s3 = std::make_shared<Aws::S3::S3Client>(configuration);
};

absl::StatusOr<std::string> NormalizeUrl(std::string_view url) {
  std::string_view rest = url;
  bool is_valid = absl::ConsumePrefix(&rest, kScheme);
  while (absl::ConsumeSuffix(&rest, "/")) {
  }
  for (const std::string_view part : absl::StrSplit(rest, '/'))
    is_valid &= !part.empty() && part != "." && part != "..";
  if (is_valid) return absl::StrCat(kScheme, rest);
  return InvalidArgument(url, " is not of the form s3://BUCKET/PATH");
}

absl::StatusOr<ObjectFolder> ObjectFolder::Open(std::string_view url) {
  DW_ASSIGN_OR_RETURN(const std::string normal, NormalizeUrl(url));
  const std::string path = normal.substr(kScheme.size()) + "/";
  ObjectFolder folder;
  folder.bucket_ = path.substr(0, path.find('/'));
  folder.prefix_ = path.substr(folder.bucket_.size() + 1);
  folder.client_ = std::make_shared<Client>();
  return folder;
}

std::string ObjectFolder::url() const {
  return std::string(absl::StripSuffix(absl::StrCat(kScheme, bucket_, "/", prefix_), "/"));
}

ObjectFolder ObjectFolder::operator/(const std::string& name) const {
  ObjectFolder inner = *this;
  absl::StrAppend(&inner.prefix_, name, "/");
  return inner;
}

absl::StatusOr<std::map<std::string, std::string>> ObjectFolder::List(
    const std::string& prefix) const {
  std::map<std::string, std::string> versions;
  DW_RETURN_IF_ERROR(
      client_->List(model::ListObjectsV2Request().WithBucket(bucket_).WithPrefix(prefix_ + prefix),
                    url(), [&](const model::ListObjectsV2Result& page) {
                      for (const model::Object& object : page.GetContents())
                        versions[object.GetKey().substr(prefix_.size())] = object.GetETag();
                    }));
  return versions;
}

absl::StatusOr<std::vector<std::string>> ObjectFolder::ListFolders() const {
  std::vector<std::string> names;
  DW_RETURN_IF_ERROR(client_->List(
      model::ListObjectsV2Request().WithBucket(bucket_).WithPrefix(prefix_).WithDelimiter("/"),
      url(), [&](const model::ListObjectsV2Result& page) {
        for (const model::CommonPrefix& folder : page.GetCommonPrefixes())
          names.emplace_back(absl::StripSuffix(folder.GetPrefix().substr(prefix_.size()), "/"));
      }));
  return names;
}

absl::StatusOr<std::string> ObjectFolder::Upload(const Path& file, const std::string& name) const {
  const auto stream = std::make_shared<std::fstream>(file, std::ios::in | std::ios::binary);
  if (!*stream) return LastError("read", file);
  Aws::Utils::Threading::PooledThreadExecutor threads(kParallelParts);
  Aws::Transfer::TransferManagerConfiguration configuration(&threads);
  configuration.s3Client = client_->s3;
  configuration.bufferSize = kPartBytes;
  configuration.transferBufferMaxHeapSize = kParallelParts * kPartBytes;
  configuration.checksumAlgorithm = model::ChecksumAlgorithm::NOT_SET;
  configuration.computeContentMD5 = true;
  const auto manager = Aws::Transfer::TransferManager::Create(configuration);
  const auto transfer =
      manager->UploadFile(stream, bucket_, prefix_ + name, "application/octet-stream", {});
  transfer->WaitUntilFinished();
  const bool is_whole = transfer->GetStatus() == Aws::Transfer::TransferStatus::COMPLETED;
  const Aws::S3::S3Error error = transfer->GetLastError();
  if (!is_whole && transfer->IsMultipart()) manager->AbortMultipartUpload(transfer);
  manager->WaitUntilAllFinished();
  threads.WaitUntilStopped();
  if (!is_whole) return ToStatus(error, "write to", url());
  const auto head = client_->s3->HeadObject(
      model::HeadObjectRequest().WithBucket(bucket_).WithKey(prefix_ + name));
  if (!head.IsSuccess()) return ToStatus(head.GetError(), "read from", url());
  return head.GetResult().GetETag();
}

absl::StatusOr<std::string> ObjectFolder::Download(const std::string& name,
                                                   const Path& file) const {
  DW_RETURN_IF_ERROR(MakeDirectories(file.parent_path()));
  const Path partial = Path(file).concat(".partial");
  const absl::Cleanup tidy = [&] { unlink(partial.c_str()); };
  model::GetObjectRequest request;
  request.WithBucket(bucket_).WithKey(prefix_ + name).SetResponseStreamFactory([&] {
    return Aws::New<Aws::FStream>(
        "download", partial.c_str(),
        std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  });
  const auto object = client_->s3->GetObject(request);
  if (!object.IsSuccess()) return ToStatus(object.GetError(), "read", url() + "/" + name);
  if (!object.GetResult().GetBody().flush() || std::rename(partial.c_str(), file.c_str()) != 0)
    return LastError("write", file);
  return object.GetResult().GetETag();
}

absl::StatusOr<std::string> ObjectFolder::Read(const std::string& name) const {
  const auto object =
      client_->s3->GetObject(model::GetObjectRequest().WithBucket(bucket_).WithKey(prefix_ + name));
  if (!object.IsSuccess()) return ToStatus(object.GetError(), "read from", url());
  return std::string(std::istreambuf_iterator<char>(object.GetResult().GetBody()), {});
}

absl::Status ObjectFolder::Write(const std::string& name, const std::string& contents) const {
  model::PutObjectRequest request;
  request.WithBucket(bucket_)
      .WithKey(prefix_ + name)
      .SetBody(std::make_shared<std::stringstream>(contents));
  const auto answer = client_->s3->PutObject(request);
  return answer.IsSuccess() ? absl::OkStatus() : ToStatus(answer.GetError(), "write to", url());
}

absl::Status ObjectFolder::Remove(const std::string& name) const {
  const auto answer = client_->s3->DeleteObject(
      model::DeleteObjectRequest().WithBucket(bucket_).WithKey(prefix_ + name));
  return answer.IsSuccess() ? absl::OkStatus() : ToStatus(answer.GetError(), "delete from", url());
}

void ObjectFolder::Cancel() const { client_->s3->DisableRequestProcessing(); }

}  // namespace dreamweir::storage
