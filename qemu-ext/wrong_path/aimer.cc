// SPDX-License-Identifier: BSD-3-Clause
#include "qemu-ext/wrong_path/aimer.hh"

#include <algorithm>
#include <cstring>

namespace perspective::model {
namespace {

constexpr std::uint64_t PageBytes = 1 << PageShift;
constexpr unsigned LineBytes = 64;
constexpr unsigned WordBytes = sizeof(std::uint64_t);
constexpr unsigned MostInputsTried = 3;
constexpr unsigned UnusedStack = 2048; // so far below the stack pointer

std::uint64_t valueAt(const std::uint8_t *bytes, unsigned size) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes, size);
    return value;
}

/** Memory has this value for as long as the object lasts. */
class Planted {
  public:
    Planted(std::uint8_t *bytes, unsigned size, std::uint64_t value)
        : bytes(bytes), size(size), before(valueAt(bytes, size)) {
        std::memcpy(bytes, &value, size);
    }
    ~Planted() { std::memcpy(bytes, &before, size); }
    Planted(const Planted &) = delete;
    Planted &operator=(const Planted &) = delete;

  private:
    std::uint8_t *bytes;
    unsigned size;
    std::uint64_t before;
};

std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
    return std::min(one - other, other - one);
}

} // namespace

std::uint8_t *Aimer::bytesAt(std::uint64_t address, unsigned size) const {
    const auto physical = ram.translate(start.state.cr3, address);
    return physical && address % PageBytes + size <= PageBytes ? writable + *physical : nullptr;
}

bool Aimer::isCode(const std::uint8_t *bytes) const {
    const std::uint8_t *first = bytesAt(text.first, 1);
    return first != nullptr && std::uint64_t(bytes - first) < text.second - text.first;
}

/** Here a mark names an input, where the gadget finder's names a load. */
Label Aimer::labelOfMemory(const TransientAccess &access) {
    const unsigned size = std::clamp(access.operand.size, 1U, WordBytes);
    const std::uint64_t free =
        memory.read(access.address, size).value_or(0) & ~0ULL >> 8 * (WordBytes - size);
    std::uint8_t *bytes = free != 0 ? bytesAt(access.address, size) : nullptr;
    if (bytes == nullptr) {
        return {};
    }
    const auto same = [&](const Input &input) { return input.bytes == bytes; };
    const std::size_t index = std::find_if(inputs.begin(), inputs.end(), same) - inputs.begin();
    if (index == inputs.size()) {
        inputs.push_back({free, MemoryOperand::None, bytes, size});
    }
    Label label;
    label.marked = inputs[index].tried ? 0 : index + 1;
    return label;
}

std::optional<Label> Aimer::access(const TransientAccess &access) {
    if (purpose == Purpose::Observe) {
        trace.lines.emplace_back(path.position() - 1, access.address / LineBytes);
        return Label{};
    }
    if (access.pc == loadPc && access.operand.loads && loadsSeen++ == earlierLoads) {
        load = {access.address, std::min(access.operand.size, WordBytes),
                access.addressLabel.marked};
        return std::nullopt;
    }
    if (purpose == Purpose::FindInputs && access.operand.loads) {
        return access.stored ? *access.stored : labelOfMemory(access);
    }
    return Label{};
}

std::optional<Aimer::Load> Aimer::run(Purpose why, Change change) {
    CpuState state = start.state;
    RegisterLabels labels;
    for (std::size_t index = 0; why == Purpose::FindInputs && index < inputs.size(); ++index) {
        if (inputs[index].number != MemoryOperand::None && !inputs[index].tried) {
            labels.general[inputs[index].number].marked = index + 1;
        }
    }
    std::optional<Planted> planted;
    if (const Input *input = change.input; input != nullptr && input->bytes != nullptr) {
        planted.emplace(input->bytes, input->size,
                        valueAt(input->bytes, input->size) ^ change.flipped);
    } else if (input != nullptr) {
        state.general[input->number] ^= change.flipped;
    }
    purpose = why;
    loadsSeen = 0;
    load.reset();
    trace.lines.clear();
    path.run(state, start.branch, start.realTarget, start.wrongTarget, labels, *this);
    trace.pcs = path.trail();
    return load;
}

/** A hash spreads each bit over the address, and a carry may too. So both ends are counted. */
unsigned Aimer::bitsMovedBy(const Input &input, std::uint64_t address) {
    unsigned moving = 0;
    std::uint64_t moved = 0;
    for (std::uint64_t rest = input.free; rest != 0; rest &= rest - 1) {
        const auto changed = run(Purpose::FindLoad, {&input, rest & -rest});
        if (changed && changed->address != address) {
            ++moving;
            moved |= changed->address ^ address;
        }
    }
    return std::min<unsigned>(moving, __builtin_popcountll(moved));
}

/** At kernel data that is far from where the load went, and from its index 0. */
std::optional<std::pair<Aimer::Change, std::uint8_t *>> Aimer::aimAtSecret(const Input &input,
                                                                           Load real) {
    const std::uint64_t given = input.bytes != nullptr ? valueAt(input.bytes, input.size)
                                                       : start.state.general[input.number];
    const std::uint64_t toZero = given & input.free;
    const Load first = run(Purpose::FindLoad, {&input, toZero}).value_or(real);

    std::vector<std::uint64_t> flips;
    for (std::uint64_t rest = input.free; rest != 0; rest &= rest - 1) {
        flips.insert(flips.end(), {rest & -rest, toZero ^ (rest & -rest)});
    }
    // For a whole pointer: two places that no path needs, so that the control can pass.
    for (const std::uint64_t place : {start.state.general[4] - UnusedStack, start.state.gsBase}) {
        flips.push_back((given ^ place) & input.free);
    }
    for (auto flipped = flips.rbegin(); flipped != flips.rend(); ++flipped) {
        const auto aimed = run(Purpose::FindLoad, {&input, *flipped});
        if (aimed && !isUserAddress(VirtAddr{aimed->address}) &&
            distance(aimed->address, real.address) >= largestObject &&
            distance(aimed->address, first.address) >= largestObject) {
            std::uint8_t *secret = bytesAt(aimed->address, real.size);
            if (secret != nullptr && !isCode(secret)) {
                return std::pair{Change{&input, *flipped}, secret};
            }
        }
    }
    return std::nullopt;
}

/** The accesses that reach another line, and the branch at which the two paths part. */
std::set<std::uint64_t> Aimer::differences(Change change, std::uint8_t *secret, unsigned size,
                                           std::pair<std::uint64_t, std::uint64_t> values) {
    const auto observe = [&](std::uint64_t value) {
        const Planted planted(secret, size, value);
        run(Purpose::Observe, change);
        return trace;
    };
    const Trace one = observe(values.first);
    const Trace other = observe(values.second);
    const std::size_t together =
        std::mismatch(one.pcs.begin(), one.pcs.end(), other.pcs.begin(), other.pcs.end()).first -
        one.pcs.begin();
    std::set<std::uint64_t> found;
    for (std::size_t i = 0; i < std::min(one.lines.size(), other.lines.size()); ++i) {
        if (one.lines[i].first < together && one.lines[i] != other.lines[i]) {
            found.insert(one.pcs[one.lines[i].first]);
        }
    }
    if (together != 0 && one.pcs != other.pcs) {
        found.insert(one.pcs[together - 1]);
    }
    return found;
}

std::set<std::uint64_t> Aimer::leaks(const Input &input, Load real) {
    std::set<std::uint64_t> found;
    const auto aimed = aimAtSecret(input, real);
    if (!aimed) {
        return found;
    }
    const auto [change, secret] = *aimed;
    // What the load read when it was sighted keeps the path as it was then.
    const std::uint8_t *sighted = bytesAt(real.address, real.size);
    const std::set<std::uint64_t> firstValues{0, sighted ? valueAt(sighted, real.size) : 0};
    for (const std::uint64_t value : firstValues) {
        for (const unsigned byte : std::set{0U, real.size / 2, real.size - 1}) {
            const std::pair values{value, value ^ 0xffULL << 8 * byte};
            const auto seen = differences(change, secret, real.size, values);
            // The control: without the aim, the same two memories must look alike.
            if (!seen.empty() && differences({}, secret, real.size, values).empty()) {
                found.insert(seen.begin(), seen.end());
            }
        }
    }
    return found;
}

Aim Aimer::examine(const Misprediction &from, const FreeBits &free, std::uint64_t pc,
                   unsigned earlier) {
    start = from;
    loadPc = pc;
    earlierLoads = earlier;
    inputs.clear();
    for (std::size_t number = 0; number < free.size(); ++number) {
        if (free[number] != 0) {
            inputs.push_back({free[number], std::int8_t(number), nullptr, WordBytes});
        }
    }
    Aim aim;
    for (unsigned tries = 0; tries < MostInputsTried; ++tries) {
        const auto real = run(Purpose::FindInputs, {});
        if (!real || real->input == 0) {
            break;
        }
        Input &input = inputs[real->input - 1];
        input.tried = true;
        if (const unsigned bits = bitsMovedBy(input, real->address); bits > aim.bits) {
            aim = {bits, leaks(input, *real)};
        }
    }
    return aim;
}

} // namespace perspective::model
