#include "common/jobs.hpp"

#include <regex>

namespace whittle::test {

std::string JobFolder::write(std::string_view name, std::string_view contents) const {
  std::filesystem::create_directories((scratch_ / name).parent_path());
  return scratch_.write(name, contents);
}

void JobFolder::write_program(std::string_view name, std::string_view shell_text) const {
  std::filesystem::permissions(write(name, fmt::format("#!/bin/sh\n{}\n", shell_text)),
                               std::filesystem::perms::owner_all);
}

void JobFolder::write_assembly_files(int count) const {
  std::string body = "ret";
  for (int i = 0; i < count; ++i) {
    write(fmt::format("f{}.s", i), fmt::format(".text\n.globl f{0}\nf{0}:\n{1}\n", i, body));
    body.insert(0, "addi a0, a0, 1\n");
  }
}

Command JobFolder::command(const Command& more) const {
  Command words{program_folder() / "whittle", "batch", *this / "job.toml"};
  if (std::ranges::count(more, "--store") == 0) words.insert(words.end(), {"--store", *this / "job.db"});
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Outcome JobFolder::batch(const Command& more) const {
  const Command words = command(more);
  return whittle({words.begin() + 1, words.end()});
}

int JobFolder::units_run(const Command& more) const {
  const Outcome outcome = batch(more);
  INFO(outcome.out << outcome.errors);
  REQUIRE(outcome.status == 0);
  std::smatch count;
  REQUIRE(std::regex_search(outcome.out, count, std::regex(R"((\d+) run in)")));
  return std::stoi(count[1]);
}

nlohmann::json JobFolder::report(std::string_view store) const {
  const Outcome outcome = whittle({"report", *this / store, "--format", "json"});
  INFO(outcome.errors);
  REQUIRE(outcome.status == 0);
  return nlohmann::json::parse(outcome.out);
}

nlohmann::json entry_in(const nlohmann::json& list, const nlohmann::json& wanted) {
  std::vector<nlohmann::json> found;
  for (const nlohmann::json& entry : list) {
    nlohmann::json changed = entry;
    changed.update(wanted);
    if (changed == entry) found.push_back(entry);
  }
  INFO(wanted.dump());
  REQUIRE(found.size() == 1);
  return found[0];
}

}  // namespace whittle::test
