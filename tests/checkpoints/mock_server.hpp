#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/files.hpp"
#include "tests/support/namespaces.hpp"

namespace cleanfold::test {

struct HttpRequest {
  std::string method, target, authorization;
};

struct HttpReply {
  int status = 200;                            // 0: say nothing until the client gives up
  std::map<std::string, std::string> headers;  // Content-Length is the body's unless it is given
  std::string body;
};

/// An HTTP server on a free port of 127.0.0.1, which answers one request at a time.
class MockServer {
 public:
  using Handler = std::function<HttpReply(const HttpRequest&)>;

  explicit MockServer(Handler handler);
  ~MockServer();

  const std::string& url() const { return url_; }
  std::vector<HttpRequest> requests() const;

 private:
  void answer(const Descriptor& client);

  Handler handler_;
  Descriptor listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<HttpRequest> requests_;
  std::thread thread_;
};

}  // namespace cleanfold::test
