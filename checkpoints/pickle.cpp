#include "checkpoints/pickle.hpp"

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "base/problems.hpp"

namespace cleanfold::checkpoints {
namespace {

constexpr std::size_t most_values = 5'000'000;

}  // namespace

// The opcodes are those of CPython's pickletools, named in the comments.
class Pickle::Machine {
 public:
  explicit Machine(std::string_view& bytes) : rest_(bytes), size_(bytes.size()) {}

  Pickle run() {
    for (char opcode = 0; (opcode = take(1)[0]) != '.';) {
      if (!read_atom(opcode) && !build(opcode) && !shuffle(opcode)) {
        fail(fmt::format("the opcode 0x{:02x}, which torch.save does not write",
                         static_cast<unsigned char>(opcode)));
      }
      if (pickle_.nodes_.size() + stack_.size() + marks_.size() + memo_.size() > most_values)
        fail("over five million values");
    }
    pickle_.root_ = pop();
    return std::move(pickle_);
  }

 private:
  [[noreturn]] void fail(const std::string& found) const {
    throw InputError(
        fmt::format("damaged: its pickle has {} at byte {}; fetch it again", found, size_ - rest_.size()));
  }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) fail("an early end");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::uint64_t little_endian(std::size_t width) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < width; ++i)
      value |= std::uint64_t{static_cast<unsigned char>(take(1)[0])} << (8 * i);
    return value;
  }

  std::string line() {
    std::string text(take(rest_.find('\n')));
    take(1);
    return text;
  }

  bool push(Node node) {
    stack_.push_back(static_cast<Id>(pickle_.nodes_.size()));
    pickle_.nodes_.push_back(std::move(node));
    return true;
  }
  // Python 2 wrote an OrderedDict as a call on a list of pairs. The list is emptied here, so that a malicious
  // file cannot exhaust memory by reusing one list many times.
  bool push_call(std::vector<Id> items) {
    Node call{Kind::call, 0, "", std::move(items)};
    const std::vector<Id>& arguments = pickle_[call.items[1]].items;
    if (pickle_[call.items[0]].text == "collections.OrderedDict" && arguments.size() == 1) {
      for (const Id pair : std::exchange(pickle_.nodes_[arguments[0]].items, {})) {
        if (const std::vector<Id>& both = pickle_[pair].items; both.size() == 2)
          call.entries.insert(call.entries.end(), both.begin(), both.end());
      }
    }
    return push(std::move(call));
  }
  bool push_text(std::size_t length_width) {
    return push({Kind::text, 0, std::string(take(little_endian(length_width)))});
  }
  bool push_integer(std::uint64_t value) { return push({Kind::integer, static_cast<std::int64_t>(value)}); }
  bool push_real() {
    return push({Kind::real, static_cast<std::int64_t>(__builtin_bswap64(little_endian(8)))});
  }
  bool push_signed(std::uint64_t width) {
    if (width > 8) return !take(width).empty() && push({});
    const std::uint64_t sign = width == 0 ? 0 : std::uint64_t{1} << (8 * width - 1);
    return push_integer((little_endian(width) ^ sign) - sign);
  }

  std::vector<Id> pop(std::size_t count) {
    if (count > stack_.size()) fail("too few values");
    std::vector<Id> values(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return values;
  }
  Id pop() { return pop(1)[0]; }
  Id top() { return stack_.emplace_back(pop()); }
  std::vector<Id> pop_to_mark() {
    if (marks_.empty()) fail("no mark");
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return pop(count);
  }

  bool extend(std::vector<Id> Node::* list, const std::vector<Id>& values) {
    if (list == &Node::entries && values.size() % 2 != 0) fail("a key without a value");
    std::vector<Id>& target = pickle_.nodes_[top()].*list;
    target.insert(target.end(), values.begin(), values.end());
    return true;
  }

  // clang-format off
  bool read_atom(char opcode) {
    switch (opcode) {
      case 'N': return push({});                              // NONE
      case 'G': return push_real();                           // BINFLOAT
      case '\x88': return push_integer(1);                    // NEWTRUE
      case '\x89': return push_integer(0);                    // NEWFALSE
      case 'K': return push_integer(little_endian(1));        // BININT1
      case 'M': return push_integer(little_endian(2));        // BININT2
      case 'J': return push_signed(4);                        // BININT
      case '\x8a': return push_signed(little_endian(1));      // LONG1
      case '\x8b': return push_signed(little_endian(4));      // LONG4
      case 'U': case 'C': case '\x8c': return push_text(1);   // SHORT_BINSTRING, -BYTES, -UNICODE
      case 'T': case 'B': case 'X': return push_text(4);      // BINSTRING, -BYTES, -UNICODE
      case '\x8d': case '\x8e': case '\x96': return push_text(8);  // BINUNICODE8, BINBYTES8, BYTEARRAY8
      case 'c': {                                             // GLOBAL
        const std::string module = line();
        return push({Kind::global, 0, module + '.' + line()});
      }
      default: return false;
    }
  }

  bool build(char opcode) {
    switch (opcode) {
      case ')': case ']': case '\x8f': return push({Kind::sequence});                      // EMPTY_TUPLE, _LIST, _SET
      case '\x85': case '\x86': case '\x87': return push({Kind::sequence, 0, "", pop(opcode - '\x84')});  // TUPLE1 to 3
      case 't': case '\x91': return push({Kind::sequence, 0, "", pop_to_mark()});          // TUPLE, FROZENSET
      case 'a': return extend(&Node::items, pop(1));                                       // APPEND
      case 'e': case '\x90': return extend(&Node::items, pop_to_mark());                   // APPENDS, ADDITEMS
      case '}': return push({Kind::dictionary});                                           // EMPTY_DICT
      case 's': return extend(&Node::entries, pop(2));                                     // SETITEM
      case 'u': return extend(&Node::entries, pop_to_mark());                              // SETITEMS
      case 'R': case '\x81': return push_call(pop(2));                                     // REDUCE, NEWOBJ
      case '\x92': return push({Kind::call, 0, "", pop(3)});                               // NEWOBJ_EX
      case 'Q': return push({Kind::persistent, 0, "", pop(1)});                            // BINPERSID
      case '\x93': {                                                                       // STACK_GLOBAL
        const std::vector<Id> names = pop(2);
        return push({Kind::global, 0, pickle_[names[0]].text.substr(0, 64) + '.' + pickle_[names[1]].text.substr(0, 64)});
      }
      default: return false;
    }
  }

  bool shuffle(char opcode) {
    switch (opcode) {
      case '\x80': take(1); return true;                      // PROTO
      case '\x95': take(8); return true;                      // FRAME
      case '(': marks_.push_back(stack_.size()); return true; // MARK
      case '0': case 'b': pop(); return true;  // POP; BUILD, whose state is not needed
      case '1': pop_to_mark(); return true;                   // POP_MARK
      case 'q': case 'r': case '\x94': {                      // BINPUT, LONG_BINPUT, MEMOIZE
        const std::uint64_t key = opcode == '\x94' ? memo_.size() : little_endian(opcode == 'q' ? 1 : 4);
        memo_[key] = top();
        return true;
      }
      case 'h': case 'j': {                                   // BINGET, LONG_BINGET
        const auto found = memo_.find(little_endian(opcode == 'h' ? 1 : 4));
        if (found == memo_.end()) fail("a reference to nothing");
        stack_.push_back(found->second);
        return true;
      }
      default: return false;
    }
  }
  // clang-format on

  std::string_view& rest_;
  std::size_t size_;
  Pickle pickle_;
  std::vector<Id> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint64_t, Id> memo_;
};

Pickle Pickle::take(std::string_view& bytes) {
  return Machine(bytes).run();
}

const Pickle::Node& Pickle::item(const Node& node, std::size_t index, Kind kind) const {
  if (index < node.items.size() && nodes_[node.items[index]].kind == kind) return nodes_[node.items[index]];
  throw InputError("damaged: its pickle does not describe tensors as torch.save does; fetch it again");
}

}  // namespace cleanfold::checkpoints
