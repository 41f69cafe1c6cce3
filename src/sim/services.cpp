#include "sim/services.hpp"

#include <absl/strings/numbers.h>

#include <istream>
#include <ostream>

#include "support/text.hpp"

namespace whittle::sim {
namespace {

using isa::Service;

constexpr Bits kHeapAlignment = 8;

Bits aligned(Bits value) { return (value + kHeapAlignment - 1) & -kHeapAlignment; }

/// The first address above a program and below its stack.
Bits heap_above(const linker::Image& image, Bits stack) {
  Bits heap = 0;
  const auto pass = [&](Bits end) { heap = end < stack ? std::max(heap, aligned(end)) : heap; };
  for (const auto& [start, bytes] : image.segments) pass(start + bytes.size());
  for (const auto& [name, address] : image.symbols) pass(address + kHeapAlignment);
  return heap;
}

}  // namespace

Services::Services(const isa::Target& target, const linker::Image& image, Machine& machine, Console::Streams streams)
    : calls_(target.system),
      word_(target.isa->word),
      machine_(machine),
      console_(machine, streams),
      heap_(heap_above(image, machine.stack_start())),
      semihosting_(target, machine, console_, heap_) {
  machine.system = [this](Outcome& outcome) { return serve(outcome); };
}

Bits Services::argument(size_t index) const {
  if (index >= calls_.arguments.size())
    fail("the target names only {} arguments of system calls", calls_.arguments.size());
  return machine_.get_defined(calls_.arguments[index], "an argument of a system call");
}

bool Services::serve(Outcome& outcome) {
  if (semihosting_.is_request(outcome)) return semihosting_.serve(outcome);
  if (outcome.last->instruction.form->always().mnemonic != calls_.mnemonic) return false;
  const auto call = calls_.services.find(machine_.get_defined(calls_.number, "the number of a system call"));
  if (call == calls_.services.end()) return false;
  if (call->second == Service::Exit || call->second == Service::Halt) {
    outcome.stop = Stop::Exited;
    outcome.code = call->second == Service::Exit ? argument(0) : 0;
    return false;
  }
  serve(call->second);
  return true;
}

void Services::serve(Service service) {
  switch (service) {
    case Service::Write: write(); break;
    case Service::PrintInteger: console_.print(std::to_string(term::as_signed(argument(0), word_))); break;
    case Service::PrintUnsigned: console_.print(std::to_string(argument(0))); break;
    case Service::PrintHex: console_.print(fmt::format("0x{:0{}x}", argument(0), word_ / 4)); break;
    case Service::PrintBinary: console_.print(fmt::format("{:0{}b}", argument(0), word_)); break;
    case Service::PrintCharacter: console_.print(std::string(1, static_cast<char>(argument(0)))); break;
    case Service::PrintString: console_.print(console_.string_at(argument(0))); break;
    case Service::ReadInteger: read_integer(); break;
    case Service::ReadString: read_string(); break;
    case Service::ReadCharacter: machine_.set(calls_.result, static_cast<Bits>(console_.input().get())); break;
    case Service::Allocate: allocate(); break;
    case Service::Exit:
    case Service::Halt: break;
  }
}

void Services::write() {
  constexpr Bits kBadFile = 9;
  const Bits file = argument(0);
  const Bits count = argument(2);
  const bool is_open = file == 1 || file == 2;
  if (file == 1) console_.print(console_.bytes_at(argument(1), count));
  if (file == 2) console_.errors() << console_.bytes_at(argument(1), count);
  // An error is negative, unless a register of its own says that it is one.
  const Bits error = calls_.failure ? kBadFile : -kBadFile;
  machine_.set(calls_.result, is_open ? count : error);
  if (calls_.failure) machine_.set(*calls_.failure, is_open ? 0 : 1);
}

void Services::read_integer() {
  std::string line;
  if (!std::getline(console_.input(), line)) fail("the program reads a number, but its input has ended");
  int64_t number = 0;
  if (!absl::SimpleAtoi(line, &number) ||
      (static_cast<Bits>(number) > term::ones(word_) && ~static_cast<Bits>(number) >= term::sign_bit(word_)))
    fail("the program reads a number of {} bits, but is given '{}'", word_, trim(line));
  machine_.set(calls_.result, static_cast<Bits>(number));
}

/// As C's fgets does it, but the rest of a long line is dropped.
void Services::read_string() {
  std::string line;
  if (std::getline(console_.input(), line) && !console_.input().eof()) {
    if (line.ends_with('\r')) line.pop_back();
    line += '\n';
  }
  const int64_t room = term::as_signed(argument(1), word_);
  if (room <= 0) return;
  line = line.substr(0, static_cast<size_t>(room - 1)) + '\0';
  for (size_t i = 0; i < line.size(); ++i) machine_.memory().store(argument(0) + i, 1, static_cast<uint8_t>(line[i]));
}

void Services::allocate() {
  const Bits bytes = argument(0);
  if (bytes > (machine_.stack_start() - heap_) / 2)
    fail("the program asks for {} bytes of memory, which cannot be had", term::as_signed(bytes, word_));
  machine_.set(calls_.result, std::exchange(heap_, aligned(heap_ + bytes)));
}

}  // namespace whittle::sim
