#include "store/database.hpp"

#include "common/test.hpp"
#include "store/digest.hpp"

namespace whittle::test {
namespace {

using store::Database;

constexpr store::Format kNotes{.name = "notebook", .id = 7, .version = 2, .schema = "CREATE TABLE notes (text TEXT)"};

std::vector<std::string> notes_in(const Database& database) {
  std::vector<std::string> notes;
  database.run("SELECT text FROM notes", {}, [&](const store::Row& row) { notes.push_back(row.text(0)); });
  return notes;
}

TEST_CASE("a database keeps any text as it is, and a transaction whole or not at all") {
  const ScratchFolder scratch;
  const std::vector<std::string> notes{"'); DROP TABLE notes; --", "", std::string("a\0\xff", 3)};
  const Database database(scratch / "file:a?mode=ro", kNotes, Database::Open::OrCreate);
  database.write([&] {
    for (const std::string& note : notes) database.run("INSERT INTO notes VALUES (?)", {note});
  });
  CHECK_THROWS_AS(database.write([&] {
    database.run("DELETE FROM notes");
    fail("no more");
  }),
                  InputError);
  CHECK(notes_in(database) == notes);
  CHECK(notes_in(Database(scratch / "file:a?mode=ro", kNotes, Database::Open::Existing)) == notes);
}

TEST_CASE("a database of another kind or version is refused untouched") {
  const ScratchFolder scratch;
  const auto refusal = [&](const std::string& name, const store::Format& format) {
    const std::string before = read_bytes(scratch / name);
    std::string message;
    try {
      Database(scratch / name, format, Database::Open::OrCreate).run("DELETE FROM notes");
    } catch (const InputError& error) {
      message = error.what();
    }
    CHECK(read_bytes(scratch / name) == before);
    return message;
  };
  Database(scratch / "notes", kNotes, Database::Open::OrCreate).run("INSERT INTO notes VALUES (?)", {1.5});
  scratch.write("letter", "Dear reader, this is no database, though it is long enough to have a header.");
  CHECK(has(refusal("notes", {.name = "notebook", .id = 7, .version = 1}), "format 2, which needs a newer whittle"));
  CHECK(has(refusal("notes", {.name = "diary", .id = 8, .version = 2}), "notes: not a whittle diary"));
  CHECK(has(refusal("letter", kNotes), "letter: not a whittle notebook"));
  CHECK_THROWS_AS(Database(scratch / "absent", kNotes, Database::Open::Existing), InputError);
  CHECK(!std::filesystem::exists(scratch / "absent"));
}

TEST_CASE("a digest depends on its parts, their bounds and their order") {
  const auto digest = [](const std::vector<std::string>& parts) { return store::Digest().add_all(parts).hex(); };
  CHECK(std::set{digest({"ab", "c"}), digest({"a", "bc"}), digest({"c", "ab"}), digest({"ab", "c", ""})}.size() == 4);

  const ScratchFolder scratch;
  const auto of_folder = [&](const std::string& contents) {
    scratch.write("long", contents);
    return store::Digest().add_folder(scratch / "").hex();
  };
  const std::string text(200'000, 'x');
  CHECK(of_folder(text) == of_folder(text));
  CHECK(of_folder(text + 'a') != of_folder(text + 'b'));
  CHECK_THROWS_AS(store::Digest().add_file(scratch / "absent"), InputError);
}

}  // namespace
}  // namespace whittle::test
