#include "checkpoints/hub/checksum.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <stdexcept>

namespace cleanfold::checkpoints::hub {
namespace {

void check(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot hash a file of the hub");
}

}  // namespace

Checksum::Checksum(std::string etag, std::optional<std::uintmax_t> size) : etag_(std::move(etag)) {
  const bool of_git = etag_.size() == 40 && size;
  if ((!of_git && etag_.size() != 64) || etag_.find_first_not_of("0123456789abcdef") != std::string::npos)
    return;
  digest_.reset(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  check(digest_ && EVP_DigestInit_ex(digest_.get(), of_git ? EVP_sha1() : EVP_sha256(), nullptr) == 1);
  if (of_git) add(fmt::format("blob {}", size.value_or(0)) + '\0');
}

void Checksum::add(std::string_view bytes) {
  if (digest_) check(EVP_DigestUpdate(digest_.get(), bytes.data(), bytes.size()) == 1);
}

bool Checksum::matches() {
  if (!digest_) return true;
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned int length = 0;
  check(EVP_DigestFinal_ex(digest_.get(), hash.data(), &length) == 1);
  return fmt::format("{:02x}", fmt::join(hash.begin(), hash.begin() + length, "")) == etag_;
}

bool is_intact(const fs::path& blob) {
  if (!fs::is_regular_file(blob)) return false;
  const MappedFile file(blob);
  Checksum checksum(blob.filename(), file.bytes().size());
  checksum.add(file.bytes());
  return checksum.matches();
}

}  // namespace cleanfold::checkpoints::hub
