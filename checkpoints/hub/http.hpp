#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace cleanfold::checkpoints::hub {

struct Request {
  std::string url;
  std::string token;  // sent only to the scheme, host and port of `url`
  long timeout_seconds = 10;
  /// Receives the body of a successful GET, after any redirects. Without a sink the request is a HEAD, which
  /// follows redirects only until a response has the file's metadata.
  std::function<void(std::string_view)> sink;
};

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  // of the last response; names in lower case
  std::string redirect;                        // the redirect URL of the last response, if any
  std::string failure;                         // the transport error; empty if the response is complete
  bool untrusted = false;                      // `failure` is a certificate error
  double retry_after = 0;                      // Retry-After in seconds, whether it was a number or a date

  /// Empty if the header is absent.
  std::string header(const std::string& name) const;
};

/// Allows HTTP and HTTPS only. Respects the usual environment variables for proxies and certificates.
/// Rethrows any exception from `sink`.
Response send(const Request& request);

}  // namespace cleanfold::checkpoints::hub
