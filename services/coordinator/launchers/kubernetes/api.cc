#include "services/coordinator/launchers/kubernetes/api.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <curl/curl.h>

#include <cstdlib>

#include "common/base/status.h"

namespace dreamweir::coordinator::kubernetes {
namespace {

constexpr int64_t kTimeoutSeconds = 10;

size_t Append(char* data, size_t /*size*/, size_t count, void* text) {
  static_cast<std::string*>(text)->append(data, count);
  return count;
}

absl::StatusOr<std::string> ReadWord(const Path& path) {
  DW_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return std::string(absl::StripAsciiWhitespace(text));
}

absl::StatusCode CodeOf(int64_t http) {
  if (http == 404) return absl::StatusCode::kNotFound;
  if (http == 409) return absl::StatusCode::kAlreadyExists;
  if (http == 400 || http == 413 || http == 422) return absl::StatusCode::kFailedPrecondition;
  // This includes 403, which is the answer of a server that has not yet read its roles after a
  // restart, and that of a quota which is used up.
  return absl::StatusCode::kUnavailable;
}

}  // namespace

absl::StatusOr<Api> Api::InCluster(const Path& account) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");  // NOLINT(concurrency-mt-unsafe)
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");  // NOLINT(concurrency-mt-unsafe)
  if (host == nullptr || port == nullptr) {
    return absl::FailedPreconditionError(
        "--launcher kubernetes needs to run in a pod, but KUBERNETES_SERVICE_HOST is not set; "
        "install the Helm chart in deploy/helm");
  }
  curl_global_init(CURL_GLOBAL_DEFAULT);
  Api api;
  api.account_ = account;
  api.server_ = absl::StrCat(
      "https://", absl::StrContains(host, ':') ? absl::StrCat("[", host, "]") : host, ":", port);
  DW_ASSIGN_OR_RETURN(api.namespace_, ReadWord(account / "namespace"));
  return api;
}

absl::StatusOr<Json> Api::Call(const std::string& method, const std::string& resource,
                               const Json& body, std::string_view group) const {
  // Read each time, since the kubelet renews it.
  DW_ASSIGN_OR_RETURN(const std::string token, ReadWord(account_ / "token"));
  const std::string url =
      absl::StrCat(server_, "/", group, "/namespaces/", namespace_, "/", resource);
  const std::string sent = body.dump();
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(curl_slist_append(nullptr, ("Authorization: Bearer " + token).c_str()),
                        "Content-Type: application/json"),
      curl_slist_free_all);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  std::string received;
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_CUSTOMREQUEST, method.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl.get(), CURLOPT_CAINFO, (account_ / "ca.crt").c_str());
  curl_easy_setopt(curl.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl.get(), CURLOPT_NOSIGNAL, int64_t{1});
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, kTimeoutSeconds);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, Append);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &received);
  if (!body.is_null()) curl_easy_setopt(curl.get(), CURLOPT_POSTFIELDS, sent.c_str());
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK)
    return absl::UnavailableError(
        absl::StrCat("cannot reach Kubernetes at ", server_, ": ", curl_easy_strerror(code)));

  int64_t http = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &http);
  Json answer = Json::parse(received, nullptr, /*allow_exceptions=*/false);
  if (!answer.is_object())
    return absl::Status(CodeOf(http), absl::StrCat("Kubernetes answered ", http, " without JSON"));
  if (http < 300) return answer;
  return absl::Status(
      CodeOf(http), absl::StrCat("Kubernetes says: ", answer.value("message", absl::StrCat(http))));
}

absl::Status Api::Delete(const std::string& resource, const Json& options,
                         std::string_view group) const {
  const absl::Status status = Call("DELETE", resource, options, group).status();
  return absl::IsNotFound(status) || absl::IsAlreadyExists(status) ? absl::OkStatus() : status;
}

}  // namespace dreamweir::coordinator::kubernetes
