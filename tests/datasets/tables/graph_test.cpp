#include "base/random.hpp"
#include "datasets/cache/edges.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

class Graphs : public Loading {
 protected:
  Dataset graph(std::string_view edges) {
    settings.data.edges = scratch.write("e.csv", edges);
    return load(csv(nodes));
  }
  std::string graph_errors(std::string_view edges) {
    return test::error_from([&] { graph(edges); });
  }

  std::string nodes = "ID,a,label\n007,1,x\n7,2,\nc,3,y\nd,4,NA\n";
  const std::string clean = "source,target\n007,7\nc,7\n";
};

TEST_F(Graphs, KeepUnlabelledNodesInTheCacheAlone) {
  settings.data.group.column = "g";
  nodes = "ID,a,g,label\n007,1,p,x\n7,2,,\nc,3,q,y\nd,4,,NA\n";
  const Dataset dataset = graph(clean);
  EXPECT_THAT(dataset.samples.ids, ElementsAre("007", "c"));
  EXPECT_THAT(dataset.samples.nodes, ElementsAre(0, 2));
  EXPECT_THAT(dataset.samples.labels, ElementsAre(0, 1));
  EXPECT_THAT(dataset.samples.groups, ElementsAre("p", "q"));
  EXPECT_THAT(values(dataset), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(dataset.content_hashes.at(1), SampleCache(dataset.cache).content_hash(2));
  EXPECT_THAT(dataset.notes,
              AllOf(Contains(HasSubstr("no label, 2 of 4")), Contains(HasSubstr("no edge reaches 1 node"))));
  nodes = "ID,a,g,label\n007,1,p,x\n7,2,,\nc,3,,y\n";
  EXPECT_THAT(graph_errors(clean), HasSubstr("t.csv:4: column \"g\""));
}

TEST_F(Graphs, HaveTheSameEdgesHoweverTheyWereSaved) {
  const fs::path file = graph(clean).edges;
  EXPECT_THAT(read_edges(file), ElementsAre(Edge{0, 1}, Edge{1, 2}));
  for (const char* text : {"\xef\xbb\xbfLinks\r\n\r\n Target ; SOURCE \r\nc; 7\r\n\r\n007;7",
                           "from\tto\tweight\n7\t007\t1\n7\tc\t2\n", ",src,dst\n0,007,7\n1,c,7\n"}) {
    EXPECT_EQ(graph(text).edges, file) << text;
  }
  const Dataset repeated = graph(clean + "7,007\nd,d\nc,7\n");
  EXPECT_EQ(repeated.edges, file);
  EXPECT_THAT(repeated.notes, Contains(HasSubstr("2 repeated edges, in either direction, and 1 edge from")));
}

TEST_F(Graphs, NumberTheirNodesWithoutAnIdColumn) {
  nodes = "a,label\n1,x\n2,y\n3,x\n";
  EXPECT_THAT(read_edges(graph("source,target\n2,0\n").edges), ElementsAre(Edge{0, 2}));
}

TEST_F(Graphs, ListWhatIsWrongWithTheirEdges) {
  EXPECT_THAT(graph_errors("source,target\n07,7\nc,\n"),
              AllOf(HasSubstr(R"(e.csv:2: column "source": expected the id)"), HasSubstr("found \"07\""),
                    HasSubstr("found an empty cell")));
  EXPECT_THAT(graph_errors("007,7\nc,7\n"), HasSubstr("start the file with the line source,target"));
  EXPECT_THAT(graph_errors("source,target\nc,c\n"), HasSubstr("found none"));
  EXPECT_THAT(graph_errors(""), HasSubstr("e.csv: the file is empty"));
  settings.data.edges = scratch / "e.cvs";
  EXPECT_THAT(errors(csv(nodes)), HasSubstr("data.edges: no file"));
}

TEST_F(Graphs, HashTheirEdgesAndUnlabelledNodes) {
  const Dataset first = graph(clean);
  EXPECT_NE(graph(clean + "c,d\n").other_hashes, first.other_hashes);
  nodes.replace(nodes.find("d,4"), 3, "d,5");
  EXPECT_EQ(graph(clean).content_hashes, first.content_hashes);
  EXPECT_NE(graph(clean).other_hashes, first.other_hashes);
}

TEST_F(Graphs, RefuseADamagedFileOfEdgesAndWriteItAnew) {
  const fs::path file = graph(clean).edges;
  for (const std::size_t size : {48, 40, 0}) {
    fs::resize_file(file, size);
    EXPECT_THAT(test::error_from([&] { read_edges(file); }), HasSubstr("not a whole file"));
  }
  EXPECT_EQ(read_edges(graph(clean).edges).size(), 2);
}

TEST_F(Graphs, AreSoundOrRefusedWhenDamaged) {
  constexpr std::string_view telling = "\",;|\n.-07c[']\xff";
  Random random(0);
  const auto damaged = [&](std::string text) {
    return text.replace(random.below(text.size()), random.below(4), random.below(3),
                        telling[random.below(telling.size())]);
  };
  int refused = 0;
  for (int round = 0; round < 600; ++round) {
    settings.data.task = &task_named(std::array{"classification", "multilabel", "regression"}[round % 3]);
    nodes = damaged(
        fmt::format("id,a,b,label\n007,1.5,u,{}\n7,,v,\nc,3,u,2\nd,4,,3\n", round % 3 == 1 ? "2|3" : "2"));
    try {
      const Dataset dataset = graph(round % 2 == 0 ? clean : damaged(clean));
      const Samples& samples = dataset.samples;
      EXPECT_EQ(samples.labels.size() + samples.targets.size() / samples.classes.size(), samples.size());
      EXPECT_EQ(samples.nodes.size(), dataset.content_hashes.size());
      for (const auto& [from, to] : read_edges(dataset.edges)) {
        EXPECT_TRUE(0 <= from && from < to && std::cmp_less(to, SampleCache(dataset.cache).rows()));
      }
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_LT(refused, 550);
}

TEST_F(Graphs, ReadCora) {
  CLEANFOLD_NEEDS_DATA();
  settings.data.edges = test::data_dir() / "cora/edges.csv";
  const Dataset dataset = load(test::data_dir() / "cora/nodes.csv");
  EXPECT_EQ(dataset.samples.size(), 2708);
  EXPECT_EQ(dataset.samples.classes.size(), 7);
  EXPECT_THAT(dataset.layout.shape, ElementsAre(1433));
  EXPECT_EQ(read_edges(dataset.edges).size(), 5278);
  EXPECT_THAT(problems.warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace cleanfold::test
