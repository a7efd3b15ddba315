#include "checkpoints/hub/hub.hpp"

#include <future>

#include "base/machine.hpp"
#include "checkpoints/hub/environment.hpp"
#include "tests/checkpoints/mock_server.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string commit(40, 'c');
const std::string weights(100'000, 'w');

// Answers as the hub does: a small file directly, a large one by a redirect to its storage.
class Hub : public testing::Test {
 protected:
  Hub() {
    for (const char* name :
         {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_TOKEN",
          "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN"}) {
      set(name, "");
    }
    set("HF_HOME", scratch.path());
    set("HF_ENDPOINT", server.url() + '/');
    set("no_proxy", "*");
  }

  ~Hub() override {
    for (const auto& [name, value] : before_)
      value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
  }

  void set(const char* name, const std::string& value) {
    before_.try_emplace(name, environment_variable(name));
    ::setenv(name, value.c_str(), 1);
  }

  HttpReply answer(const HttpRequest& request) const {
    HttpReply reply{302,
                    {{"X-Repo-Commit", commit},
                     {"X-Linked-ETag", "\"large\""},
                     {"X-Linked-Size", std::to_string(weights.size())},
                     {"Location", storage.url() + "/blob"}}};
    if (request.target.ends_with("config.json"))
      reply = {200, {{"X-Repo-Commit", commit}, {"ETag", "W/\"small\""}}, "{}"};
    if (alter) alter(request, reply);
    return reply;
  }

  static std::string error_for(const std::string& source = "hf://owner/net") {
    return error_from([&] { fetch_weights(source); });
  }

  std::vector<std::string> stored_files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(scratch.path())) {
      if (!entry.is_directory()) names.push_back(entry.path().filename());
    }
    return names;
  }

  Scratch scratch;
  fs::path model = scratch / "hub/models--owner--net";
  std::function<void(const HttpRequest&, HttpReply&)> alter;
  HttpReply content{.body = weights};
  MockServer storage{[this](const HttpRequest&) { return content; }};
  MockServer server{[this](const HttpRequest& request) { return answer(request); }};

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

TEST_F(Hub, FindsLocalFilesAndFolders) {
  const fs::path file = scratch.write("net/model.safetensors", "w");
  EXPECT_EQ(fetch_weights(file).weights, file);
  EXPECT_EQ(fetch_weights(file).config, std::nullopt);
  const fs::path config = scratch.write("net/config.json", "{}");
  EXPECT_EQ(fetch_weights(scratch / "net").weights, file);
  EXPECT_EQ(fetch_weights(scratch / "net").config, config);
  EXPECT_THAT(error_for(scratch / "net/model.safetensor"), HasSubstr("did you mean"));
  EXPECT_THAT(error_for(storage.url() + "/blob"), HasSubstr("only hf://"));
}

TEST_F(Hub, DownloadsIntoTheUsualLayoutAndThenAsksNothing) {
  const WeightsFiles files = fetch_weights("hf://owner/net");
  EXPECT_EQ(files.weights, model / "snapshots" / commit / "model.safetensors");
  EXPECT_EQ(read_file(files.weights), weights);
  EXPECT_EQ(fs::read_symlink(files.weights), "../../blobs/large");
  EXPECT_EQ(fs::read_symlink(files.config.value()), "../../blobs/small");
  EXPECT_EQ(read_file(model / "refs/main"), commit);
  EXPECT_EQ(server.requests().back().target, "/owner/net/resolve/" + commit + "/model.safetensors");

  const std::size_t asked = server.requests().size();
  EXPECT_EQ(fetch_weights("hf://owner/net").config, files.config);
  EXPECT_EQ(fetch_weights("hf://owner/net@" + commit).weights, files.weights);
  EXPECT_EQ(server.requests().size(), asked);
}

TEST_F(Hub, ReadsACacheThatAnotherToolFilled) {
  scratch.write(model / "refs/main", commit);
  const fs::path file = scratch.write(model / "snapshots" / commit / "model.safetensors", "w");
  EXPECT_EQ(fetch_weights("hf://owner/net").weights, file);
  EXPECT_THAT(server.requests(), IsEmpty());
}

TEST_F(Hub, TakesARevisionAndAFile) {
  const WeightsFiles files = fetch_weights("hf://owner/net@refs/pr/3/a b/w#1.safetensors");
  EXPECT_EQ(server.requests()[0].target, "/owner/net/resolve/refs%2Fpr%2F3/a%20b/w%231.safetensors");
  EXPECT_EQ(read_file(files.weights), weights);
  EXPECT_EQ(files.config, model / "snapshots" / commit / "a b/config.json");
  EXPECT_EQ(read_file(model / "refs/refs/pr/3"), commit);
}

TEST_F(Hub, NeedsNoConfig) {
  alter = [](const HttpRequest& request, HttpReply& reply) {
    if (request.target.ends_with(".json")) reply = {404};
  };
  EXPECT_EQ(fetch_weights("hf://owner/net").config, std::nullopt);
}

TEST_F(Hub, FollowsARenamedModel) {
  alter = [](const HttpRequest& request, HttpReply& reply) {
    if (request.target.starts_with("/old"))
      reply = {307, {{"Location", "/owner" + request.target.substr(4)}}};
  };
  EXPECT_EQ(read_file(fetch_weights("hf://old/net").weights), weights);
}

TEST_F(Hub, ReplacesABlobThatWasDeletedOrCutShort) {
  const fs::path file = fetch_weights("hf://owner/net").weights;
  fs::remove(model / "blobs/large");
  EXPECT_EQ(read_file(fetch_weights("hf://owner/net").weights), weights);
  fs::resize_file(model / "blobs/large", 10);
  fs::remove(file);
  EXPECT_EQ(read_file(fetch_weights("hf://owner/net").weights), weights);
}

TEST_F(Hub, SendsTheTokenToTheHubAlone) {
  scratch.write("token", "stored\n");
  fetch_weights("hf://owner/net");
  for (const HttpRequest& request : server.requests()) EXPECT_EQ(request.authorization, "Bearer stored");
  EXPECT_EQ(storage.requests().at(0).authorization, "");

  set("HF_TOKEN", "given");
  const MockServer other([&](const HttpRequest& request) {
    return HttpReply{307, {{"Location", server.url() + request.target}}};
  });
  set("HF_ENDPOINT", other.url());
  EXPECT_EQ(read_file(fetch_weights("hf://owner/other").weights), weights);
  EXPECT_EQ(other.requests().at(0).authorization, "Bearer given");
  for (const HttpRequest& request : server.requests()) EXPECT_NE(request.authorization, "Bearer given");
}

TEST_F(Hub, GoesThroughAProxy) {
  const MockServer proxy([](const HttpRequest&) { return HttpReply{403}; });
  set("no_proxy", "");
  set("NO_PROXY", "");
  set("http_proxy", proxy.url());
  EXPECT_THAT(error_for(), HasSubstr("403"));
  EXPECT_THAT(proxy.requests().at(0).target, testing::StartsWith(server.url()));
}

TEST_F(Hub, ChoosesTheCacheAsHuggingFaceDoes) {
  set("HF_HOME", "");
  set("XDG_CACHE_HOME", "");
  const auto with = [&](const char* name, const char* value) {
    set(name, value);
    return hub::cache_folder();
  };
  EXPECT_EQ(with("HOME", "/a"), "/a/.cache/huggingface/hub");
  EXPECT_EQ(with("XDG_CACHE_HOME", "/b"), "/b/huggingface/hub");
  EXPECT_EQ(with("HF_HOME", "~/c"), "/a/c/hub");
  EXPECT_EQ(with("HUGGINGFACE_HUB_CACHE", "$HOME/d"), "/a/d");
  EXPECT_EQ(with("HF_HUB_CACHE", "/e"), "/e");
}

TEST_F(Hub, AsksNothingWhenOffline) {
  set("HF_HUB_OFFLINE", "True");
  EXPECT_THAT(error_for(), AllOf(HasSubstr("hf://owner/net: not in the cache"), HasSubstr("HF_HUB_OFFLINE")));
  EXPECT_THAT(server.requests(), IsEmpty());
}

TEST_F(Hub, TellsFailuresApart) {
  set("HF_HUB_ETAG_TIMEOUT", "1");
  const auto error_after = [&](const HttpReply& refusal) {
    const MockServer refusing([&](const HttpRequest&) { return refusal; });
    set("HF_ENDPOINT", refusing.url());
    return error_for();
  };
  EXPECT_THAT(error_after({401}), AllOf(HasSubstr("401"), HasSubstr("set HF_TOKEN")));
  EXPECT_THAT(error_after({403}), HasSubstr("ask for access"));
  EXPECT_THAT(error_after({404}), HasSubstr("no such model"));
  EXPECT_THAT(error_after({404, {{"X-Error-Code", "RevisionNotFound"}}}), HasSubstr("no revision \"main\""));
  EXPECT_THAT(error_after({404, {{"X-Error-Code", "EntryNotFound"}}}), HasSubstr("has no file"));
  EXPECT_THAT(error_after({200, {}, "<html>Log in</html>"}), HasSubstr("does not answer like the hub"));
  EXPECT_THAT(error_after({0}), AllOf(HasSubstr("cannot be reached"), HasSubstr("machine that is online")));
  EXPECT_THAT(stored_files(), IsEmpty());
}

TEST_F(Hub, TriesABusyHubAgain) {
  alter = [busy = true](const HttpRequest&, HttpReply& reply) mutable {
    if (std::exchange(busy, false)) reply = {503};
  };
  EXPECT_EQ(read_file(fetch_weights("hf://owner/net").weights), weights);
}

TEST_F(Hub, KeepsNoDownloadOfTheWrongLength) {
  content.body = "short";
  EXPECT_THAT(error_for(), HasSubstr("expected 100000 bytes, received 5"));
  content.body = weights + "more";
  EXPECT_THAT(error_for(), HasSubstr("expected 100000 bytes, received more"));
  EXPECT_THAT(stored_files(), testing::UnorderedElementsAre("small", "config.json"));
}

TEST_F(Hub, ExplainsACacheThatCannotBeWritten) {
  set("HF_HUB_CACHE", scratch.write("a-file", ""));
  EXPECT_THAT(error_for(), HasSubstr("set HF_HUB_CACHE"));
}

TEST_F(Hub, ServesSeveralFetchesAtOnce) {
  std::vector<std::future<std::string>> fetches;
  for (int i = 0; i < 6; ++i) {
    fetches.push_back(
        std::async(std::launch::async, [] { return read_file(fetch_weights("hf://owner/net").weights); }));
  }
  for (auto& fetch : fetches) EXPECT_EQ(fetch.get(), weights);
  EXPECT_THAT(stored_files(),
              testing::UnorderedElementsAre("small", "large", "main", "config.json", "model.safetensors"));
}

TEST_F(Hub, RefusesAddressesThatLeaveTheirFolder) {
  for (const std::string rest :
       {"", "net", "../net", "owner/..", "a--b/net", "owner/net@", "owner/net@..", "owner/net@..%2F..",
        "owner/net/../x", "owner/net//x", "owner/net/a\nb", "owner/n?x"}) {
    EXPECT_THAT(error_for("hf://" + rest), HasSubstr("expected hf://OWNER/NAME")) << rest;
  }
  EXPECT_THAT(server.requests(), IsEmpty());
}

TEST_F(Hub, RefusesHeadersThatLeaveTheirFolder) {
  for (const char* header : {"X-Repo-Commit", "X-Linked-ETag"}) {
    alter = [header](const HttpRequest&, HttpReply& reply) { reply.headers[header] = "../../escaped"; };
    EXPECT_THAT(error_for(), HasSubstr("does not answer like the hub")) << header;
  }
  EXPECT_THAT(stored_files(), IsEmpty());
}

TEST_F(Hub, FollowsNoRedirectToALocalFile) {
  alter = [file = scratch.write("private", weights)](const HttpRequest&, HttpReply& reply) {
    reply.headers["Location"] = "file://" + file.string();
  };
  EXPECT_THAT(error_for(), HasSubstr("\"file\""));
  EXPECT_FALSE(fs::exists(model / "blobs/large"));
}

}  // namespace
}  // namespace cleanfold::test
