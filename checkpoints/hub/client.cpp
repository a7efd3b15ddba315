#include "checkpoints/hub/client.hpp"

#include <fmt/format.h>

#include <charconv>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "base/problems.hpp"
#include "base/text.hpp"
#include "checkpoints/hub/checksum.hpp"
#include "checkpoints/hub/environment.hpp"
#include "checkpoints/hub/http.hpp"

namespace cleanfold::checkpoints::hub {
namespace {

constexpr double max_pause = 300;  // in seconds: the hub's rate-limit window

bool is_busy(const Response& response) {
  return response.status == 429 || response.status >= 500;
}

// No retry if the host never answered: on an offline compute node that would only triple the wait.
Response with_retries(const std::function<Response()>& attempt) {
  Response response = attempt();
  for (const double pause : {0.25, 1.0}) {
    if (!is_busy(response) && (response.failure.empty() || response.status == 0)) break;
    if (response.retry_after > max_pause) break;
    if (response.retry_after > pause)
      log::info("the hub asks to wait {}", format_seconds(response.retry_after));
    sleep_seconds(std::max(pause, response.retry_after));
    response = attempt();
  }
  return response;
}

std::string explain_not_found(const Response& response, const Address& address) {
  const std::string code = response.header("x-error-code");
  if (code == "RevisionNotFound") {
    return fmt::format("the model has no revision \"{}\" (HTTP 404); give a branch, a tag or a commit",
                       address.revision);
  }
  if (code == "EntryNotFound") {
    return fmt::format(
        "the model has no file \"{}\" (HTTP 404); name its safetensors file, as in hf://{}/FILE",
        address.file, address.repository);
  }
  return fmt::format("no such model, or no file \"{}\" in it (HTTP 404); check the name at {}/{}",
                     address.file, endpoint(), address.repository);
}

std::string explain(const Response& response, const Address& address) {
  if (response.untrusted) {
    return fmt::format(
        "cannot verify the certificate of {}: {}; set SSL_CERT_FILE to your site's certificates", endpoint(),
        response.failure);
  }
  if (!response.failure.empty() && response.status != 0) {
    return fmt::format("the download failed: {}; try again", response.failure);
  }
  if (!response.failure.empty()) {
    return fmt::format(
        "not in the cache {}, and {} cannot be reached: {}. Run `cleanfold check` once on a machine that is "
        "online and shares this cache, or set HTTPS_PROXY, or give a local file",
        display_path(cache_folder()), endpoint(), response.failure);
  }
  if (response.status == 401) {
    return token().empty() ? "no such model, or it is private or gated (HTTP 401); check the name, or set "
                             "HF_TOKEN to a token that may read it"
                           : "no such model, or the token was not accepted (HTTP 401); check the name, and "
                             "HF_TOKEN or the stored token";
  }
  if (response.status == 403) {
    return fmt::format(
        "access is denied (HTTP 403); ask for access at {}/{}, and use a token that may read it", endpoint(),
        address.repository);
  }
  if (response.status == 404) return explain_not_found(response, address);
  if (is_busy(response) && response.retry_after > 0) {
    return fmt::format("{} answered HTTP {}; try again in {}", endpoint(), response.status,
                       format_seconds(response.retry_after));
  }
  return fmt::format("{} answered HTTP {}; {}", endpoint(), response.status,
                     is_busy(response) ? "try again later" : "check HF_ENDPOINT");
}

Response head(const Address& address) {
  return with_retries(
      [&] { return send({url_of(address, endpoint()), token(), metadata_timeout_seconds()}); });
}

std::optional<std::uintmax_t> number_in(const std::string& text) {
  std::uintmax_t number = 0;
  const bool valid = std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
  return valid ? std::optional(number) : std::nullopt;
}

// For a large file the hub answers with a redirect, and describes the file in X-Linked headers.
RemoteFile read_description(const Response& response, const Address& address) {
  if (!response.failure.empty() || response.status >= 400) throw InputError(explain(response, address));
  RemoteFile file{address, response.header("x-repo-commit"), response.header("x-linked-etag"),
                  number_in(response.header("x-linked-size"))};
  if (file.etag.empty()) file.etag = response.header("etag");
  if (file.etag.starts_with("W/")) file.etag.erase(0, 2);
  std::erase(file.etag, '"');
  if (!file.size && response.status == 200) file.size = number_in(response.header("content-length"));
  if (!is_commit(file.commit) || !is_plain_name(file.etag)) {
    throw InputError(fmt::format(
        "{} does not answer like the hub: expected a commit and an ETag, found \"{}\" and \"{}\"; check "
        "HF_ENDPOINT and the proxy",
        endpoint(), file.commit, file.etag));
  }
  return file;
}

}  // namespace

RemoteFile describe(const Address& address) {
  return read_description(head(address), address);
}

std::optional<RemoteFile> describe_if_present(const Address& address) {
  const Response response = head(address);
  const std::string code = response.header("x-error-code");
  if (response.status == 404 && code != "RevisionNotFound" && code != "RepoNotFound") return std::nullopt;
  return read_description(response, address);
}

void download(const RemoteFile& file, const fs::path& target) {
  // Download by commit, in case the branch has moved since describe().
  const std::string url = url_of({file.address.repository, file.commit, file.address.file}, endpoint());
  const Response last = with_retries([&] {
    AtomicFile output(target);
    Checksum checksum(file.etag, file.size);
    std::uintmax_t received = 0;
    const auto sink = [&](std::string_view bytes) {
      received += bytes.size();
      if (file.size && received > *file.size) {
        throw InputError(
            fmt::format("expected {} bytes, received more; check HF_ENDPOINT and the proxy", *file.size));
      }
      checksum.add(bytes);
      output.write(bytes);
    };
    Response response = send({url, token(), download_timeout_seconds(), sink});
    if (response.status != 200) return response;
    if (file.size && received != *file.size) {
      response.failure = fmt::format("expected {} bytes, received {}", *file.size, received);
    } else if (response.failure.empty() && !checksum.matches()) {
      response.failure = fmt::format("expected the hash {}, received bytes with another", file.etag);
    }
    if (response.failure.empty()) output.publish();
    return response;
  });
  if (last.status != 200 || !last.failure.empty()) throw InputError(explain(last, file.address));
}

}  // namespace cleanfold::checkpoints::hub
