#include "records/messages.hpp"

#include <map>
#include <typeinfo>

namespace cleanfold::records {
namespace {

template <class T>
Message read_message(const Json& fields) {
  if constexpr (std::is_empty_v<T>) {
    return T();
  } else {
    return fields.get<T>();
  }
}

template <class... Types>
auto readers_of(std::type_identity<std::variant<Types...>>) {
  return std::map<std::string, Message (*)(const Json&)>{{typeid(Types).name(), &read_message<Types>}...};
}

}  // namespace

AttemptReport AttemptReport::of_failure(Failure reason, const std::string& message, FoldResult found) {
  found.fail(reason, message);
  return {Outcome::failed, message, std::move(found)};
}

// A line of JSON with the type's name and its fields, and then the bytes of a Relay.
std::string encode_message(const Message& sent) {
  const Json head = std::visit(
      []<class T>(const T& content) {
        if constexpr (std::is_empty_v<T>) {
          return Json::array({typeid(T).name(), nullptr});
        } else {
          return Json::array({typeid(T).name(), Json(content)});
        }
      },
      sent);
  std::string bytes = json_line(head) + '\n';
  if (const auto* relay = std::get_if<message::Relay>(&sent)) bytes += relay->bytes;
  return bytes;
}

Message decode_message(std::string_view bytes) {
  static const auto readers = readers_of(std::type_identity<Message>());
  const std::size_t end = bytes.find('\n');
  const Json head = Json::parse(bytes.substr(0, end));
  Message received = readers.at(head.at(0).get<std::string>())(head.at(1));
  if (auto* relay = std::get_if<message::Relay>(&received)) relay->bytes = bytes.substr(end + 1);
  return received;
}

}  // namespace cleanfold::records
