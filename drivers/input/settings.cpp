#include "input/settings.hpp"

#include <cctype>
#include <sstream>

namespace sheaf::input {
namespace {

using Type = Key::Type;

/// One form that the value at some path may take.
struct Place {
  const Key* key;
  const Key* section;       ///< The nearest one above it.
  const Document* written;  ///< Null if the input has nothing there.
};

void add_forms(std::vector<Place>& forms, const Place& place) {
  if (place.key->type == Type::either) {
    for (const Key& form : place.key->children)
      add_forms(forms, {&form, place.section, place.written});
  } else {
    forms.push_back(place);
    if (place.key->type == Type::enclosing) forms.back().key = place.section;
  }
}

std::vector<Place> below(const std::vector<Place>& places, const std::string& step) {
  const bool position = !step.empty() && step.find_first_not_of("0123456789") == std::string::npos;
  std::vector<Place> forms;
  for (const auto& [key, section, written] : places) {
    const Document* child = nullptr;
    for (std::size_t k = 0; written != nullptr && k < written->children.size(); ++k) {
      const bool list = written->kind == Document::Kind::list;
      if (step == (list ? std::to_string(k) : written->children[k].name))
        child = &written->children[k];
    }
    if (key->type == Type::map || (key->type == Type::list && position)) {
      add_forms(forms, {&key->children[0], section, child});
    } else if (key->type == Type::section) {
      const auto found = std::ranges::find(key->children, step, &Key::name);
      if (found != key->children.end()) add_forms(forms, {&*found, key, child});
    }
  }
  return forms;
}

std::vector<Place> follow(const Key& root, const Document* document, const std::string& path) {
  std::vector<Place> places{{&root, &root, document}};
  std::istringstream steps(path);
  for (std::string step; std::getline(steps, step, '.');) places = below(places, step);
  return places;
}

std::vector<Offer> steps_from(const Place& place) {
  const auto& [key, section, written] = place;
  std::vector<Offer> steps;
  if (key->type == Type::section) {
    for (const Key& child : key->children) steps.push_back({child.name, child.help});
  } else if (written != nullptr) {
    const bool list = written->kind == Document::Kind::list;
    if (key->type != (list ? Type::list : Type::map)) return {};
    for (const Document& child : written->children) {
      // A name from the file reaches a command line, so only plain ones are offered.
      const auto plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '-'; };
      if (std::ranges::all_of(child.name, plain))
        steps.push_back({list ? std::to_string(steps.size()) : child.name, ""});
    }
  }
  return steps;
}

}  // namespace

std::vector<Offer> next_steps(const Key& root, const Document& document, const std::string& path) {
  const std::string lead = path.substr(0, path.rfind('.') + 1);
  std::vector<Offer> offers;
  for (const Place& place : follow(root, &document, lead)) {
    for (const auto& [step, help] : steps_from(place)) {
      const std::vector<Place> forms = below({place}, step);
      const std::string start = lead + step;
      if (std::ranges::any_of(forms, [](const Place& p) { return !steps_from(p).empty(); }))
        offers.push_back({start + ".", help});
      if (std::ranges::any_of(forms, [](const Place& p) { return p.key->type != Type::section; }))
        offers.push_back({start + "=", help});
    }
  }
  return offers;
}

ValueOffers values_of(const Key& root, const std::string& path) {
  ValueOffers offers;
  for (const Place& place : follow(root, nullptr, path)) {
    for (const std::string& word : place.key->choices) offers.words.push_back({word, ""});
    if (place.key->type == Type::boolean)
      offers.words.insert(offers.words.end(), {{"true", ""}, {"false", ""}});
    offers.path |= place.key->type == Type::path;
  }
  return offers;
}

}  // namespace sheaf::input
