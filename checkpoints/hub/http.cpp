#include "checkpoints/hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <exception>
#include <memory>
#include <stdexcept>

#include "base/machine.hpp"
#include "base/text.hpp"

namespace cleanfold::checkpoints::hub {
namespace {

constexpr long max_redirects = 10;

struct Transfer {
  CURL* handle;
  const Request& request;
  Response response;
  std::exception_ptr thrown;  // stored, as an exception must not unwind through libcurl
};

std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  auto& headers = static_cast<Transfer*>(context)->response.headers;
  const std::string_view line(data, size);
  if (line.starts_with("HTTP/")) {
    headers.clear();
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
  }
  return size;
}

std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* context) {
  Transfer& transfer = *static_cast<Transfer*>(context);
  long status = 0;
  curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
  try {
    if (status == 200) transfer.request.sink({data, size});
    return size;
  } catch (...) {
    transfer.thrown = std::current_exception();
    return 0;
  }
}

// The curl program reads these variables; the library does not.
void trust_certificates(CURL* handle) {
  for (const char* name : {"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    if (const auto file = environment_variable(name)) {
      curl_easy_setopt(handle, CURLOPT_CAINFO, file->c_str());
      break;
    }
  }
  if (const auto folder = environment_variable("SSL_CERT_DIR")) {
    curl_easy_setopt(handle, CURLOPT_CAPATH, folder->c_str());
  }
}

void limit_protocols(CURL* handle, bool secure) {
#if CURL_AT_LEAST_VERSION(7, 85, 0)
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, secure ? "https" : "http,https");
#else
  curl_easy_setopt(handle, CURLOPT_PROTOCOLS, long{CURLPROTO_HTTPS | (secure ? 0 : CURLPROTO_HTTP)});
#endif
}

Response send_to(const std::string& url, const Request& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> owner(curl_easy_init(), curl_easy_cleanup);
  CURL* handle = owner.get();
  if (handle == nullptr) throw std::runtime_error("cannot start libcurl");
  // No compression, so that Content-Length is the file's size. libcurl does not send Authorization to other
  // hosts.
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers(
      curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
  if (!request.token.empty())
    curl_slist_append(headers.get(), ("Authorization: Bearer " + request.token).c_str());

  Transfer transfer{handle, request};
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_USERAGENT, ("cleanfold/" + version()).c_str());
  curl_easy_setopt(handle, CURLOPT_NOBODY, request.sink ? 0L : 1L);
  curl_easy_setopt(handle, CURLOPT_FOLLOWLOCATION, request.sink ? 1L : 0L);
  curl_easy_setopt(handle, CURLOPT_MAXREDIRS, max_redirects);
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
  curl_easy_setopt(handle, CURLOPT_TIMEOUT, request.sink ? 0L : request.timeout_seconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(handle, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, on_body);
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &transfer);
  limit_protocols(handle, request.url.starts_with("https:"));
  trust_certificates(handle);

  const CURLcode code = curl_easy_perform(handle);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, nullptr);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  Response& response = transfer.response;
  curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
  curl_off_t retry_after = 0;
  curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after);
  response.retry_after = static_cast<double>(retry_after);
  const char* redirect = nullptr;
  curl_easy_getinfo(handle, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  if (code != CURLE_OK) response.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
  response.untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return response;
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Response send(const Request& request) {
  const std::string origin = request.url.substr(0, request.url.find('/', request.url.find("//") + 2)) + '/';
  Response response = send_to(request.url, request);
  for (long hops = 0; !request.sink && !response.redirect.empty() && hops < max_redirects; ++hops) {
    // A redirect to the file's content already has the metadata, so stop there. A redirect to a renamed model
    // or to another hub does not, and is followed.
    const bool same_host = response.redirect.starts_with(origin);
    if (response.headers.contains("x-linked-etag") ||
        (!same_host && response.headers.contains("x-repo-commit")))
      break;
    response =
        send_to(response.redirect, {request.url, same_host ? request.token : "", request.timeout_seconds});
  }
  return response;
}

}  // namespace cleanfold::checkpoints::hub
