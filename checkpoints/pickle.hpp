#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold::checkpoints {

/// A Python pickle, read as data. A function call in the pickle is recorded as a node and never executed.
class Pickle {
 public:
  using Id = std::uint32_t;

  enum class Kind {
    other,       // None, a huge integer
    integer,     // `number`
    real,        // `number`: the bits of a double
    text,        // `text`: a string or bytes
    global,      // `text`: "torch.FloatStorage"
    sequence,    // `items`
    dictionary,  // `entries`
    call,        // `items`: the callable, then its arguments; `entries` if it was filled like a dictionary
    persistent,  // `items`: the id of an object that is stored outside the pickle
  };

  struct Node {
    Kind kind = Kind::other;
    std::int64_t number = 0;
    std::string text;
    std::vector<Id> items;
    std::vector<Id> entries;  // alternating keys and values
  };

  /// Reads one pickle of protocol 2 to 5 from the front of `bytes`, and advances `bytes` past it. Throws
  /// InputError, with the byte offset, if the pickle is damaged or has over five million values.
  static Pickle take(std::string_view& bytes);

  const Node& root() const { return nodes_[root_]; }
  const Node& operator[](Id id) const { return nodes_[id]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  /// The item of `node` at `index`. Throws InputError if it is missing or not of that `kind`.
  const Node& item(const Node& node, std::size_t index, Kind kind) const;

 private:
  class Machine;

  // Nodes refer to each other by index, so cycles and deep nesting need no recursion.
  std::vector<Node> nodes_;
  Id root_ = 0;
};

}  // namespace cleanfold::checkpoints
