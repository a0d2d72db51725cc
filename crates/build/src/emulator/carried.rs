//! Finds the loops whose carried tile the compiler overwrites.
//!
//! A round of a loop reads its tile from the buffer that the round before it yielded. Where a
//! branch chooses the tile, the compiler takes that buffer for free until the round writes its
//! result, and lends it to a temporary.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::location;
use super::program::{Program, between, buffer, constant, operation};

/// An operation, with its names resolved. A value is its operation's place and its own index.
struct Op<'a> {
    name: &'a str,
    operands: Vec<Value>,
    /// The operations around it, outermost first, each with the number of its region.
    within: Vec<(usize, usize)>,
    /// Of a `pointer_cast`: its address space and bytes.
    bytes: Option<(&'a str, Range<u64>)>,
    location: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Value {
    Result(usize, usize),
    Argument(usize, usize),
}

/// Which rounds of an inner loop count for what its argument may be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum InnerRounds {
    First,
    All,
}

/// The locations of such loops.
pub(super) fn overwritten<'a>(program: &Program<'a>) -> Vec<&'a str> {
    let code = Code(read(program));
    let loops = (code.0.iter().enumerate()).filter(|(_, op)| op.name == "scf.for");
    loops
        .filter(|&(place, op)| (3..op.operands.len()).any(|at| code.overwrites(place, at - 3)))
        .map(|(_, op)| op.location)
        .collect()
}

fn read<'a>(program: &Program<'a>) -> Vec<Op<'a>> {
    let (mut ops, mut open) = (Vec::<Op<'a>>::new(), Vec::<(usize, usize)>::new());
    let (mut values, mut constants) = (HashMap::new(), HashMap::new());
    // A result is named only after its regions, which may use the same name.
    let mut pending = Vec::new();
    for line in program.lines.iter().map(|line| line.trim_start()) {
        if let Some(name) = operation(line) {
            constants.extend(constant(line));
            let operands = between(line, "\"(", ")").unwrap_or_default().split(", ");
            let operand = |name: &str| {
                let (stem, index) = name.split_once('#').unwrap_or((name, "0"));
                match *values.get(stem)? {
                    Value::Result(op, _) => Some(Value::Result(op, index.parse().ok()?)),
                    argument => Some(argument),
                }
            };
            let bytes = buffer(line).and_then(|(space, address, size)| {
                let start = u64::try_from(*constants.get(address)?).ok()?;
                Some((space, start..start.saturating_add(size)))
            });
            let place = ops.len();
            ops.push(Op {
                name,
                operands: operands.filter_map(operand).collect(),
                within: open.clone(),
                bytes,
                location: location::of_line(line),
            });
            let result = line.split([' ', ':']).next().unwrap_or_default();
            if line.ends_with("({") {
                open.push((place, 0));
                pending.push(result);
            } else {
                values.insert(result, Value::Result(place, 0));
            }
        } else if let Some((owner, region)) = open.last_mut() {
            if line.starts_with('^') {
                let words = line
                    .split(['(', ' '])
                    .filter(|word| word.starts_with("%arg"));
                for (index, word) in words.enumerate() {
                    values.insert(word.trim_end_matches(':'), Value::Argument(*owner, index));
                }
            } else if line.starts_with("}, {") {
                *region += 1;
            } else if line.starts_with("})") {
                ops[*owner].location = location::of_line(line);
                values.insert(pending.pop().unwrap_or_default(), Value::Result(*owner, 0));
                open.pop();
            }
        }
    }
    ops
}

struct Code<'a>(Vec<Op<'a>>);

impl Code<'_> {
    fn body(&self, owner: usize) -> impl Iterator<Item = &Op<'_>> {
        let depth = self.0[owner].within.len();
        (self.0[owner + 1..].iter()).take_while(move |op| op.within.len() > depth)
    }

    /// What the regions of `owner` yield as their result number `index`.
    fn yielded(&self, owner: usize, index: usize) -> impl Iterator<Item = Value> {
        let depth = self.0[owner].within.len() + 1;
        self.body(owner)
            .filter(move |op| op.name == "scf.yield" && op.within.len() == depth)
            .filter_map(move |op| op.operands.get(index).copied())
    }

    /// The values whose memory `value` may be, short of following the arguments of `outer`.
    fn origins(&self, value: Value, outer: usize, rounds: InnerRounds) -> HashSet<Value> {
        let (mut seen, mut waiting) = (HashSet::new(), vec![value]);
        while let Some(value) = waiting.pop() {
            let (place, index) = match value {
                _ if !seen.insert(value) => continue,
                Value::Argument(place, index @ 1..) if place > outer => (place, index - 1),
                Value::Argument(..) => continue,
                Value::Result(place, index) => (place, index),
            };
            let op = &self.0[place];
            match op.name {
                "scf.if" => waiting.extend(self.yielded(place, index)),
                "scf.for" => {
                    waiting.extend(op.operands.get(index + 3));
                    if rounds == InnerRounds::All || matches!(value, Value::Result(..)) {
                        waiting.extend(self.yielded(place, index));
                    }
                }
                // Double buffering also chooses, but between buffers that take turns.
                "arith.select" if !self.takes_turns(op) => {
                    waiting.extend(op.operands.iter().skip(1))
                }
                "memref.load" | "memref.dim" => {}
                name if name.starts_with("memref.") || name == "hivm.hir.bitcast" => {
                    waiting.extend(op.operands.first());
                }
                _ => {}
            }
        }
        seen
    }

    fn takes_turns(&self, select: &Op<'_>) -> bool {
        (select.operands.iter().skip(1)).all(|&each| self.bytes(each).is_some())
    }

    fn bytes(&self, value: Value) -> Option<&(&str, Range<u64>)> {
        match value {
            Value::Result(place, _) => self.0[place].bytes.as_ref(),
            Value::Argument(..) => None,
        }
    }

    /// Whether a round uses the yielded bytes under another name, and reads the tile after that.
    fn overwrites(&self, owner: usize, index: usize) -> bool {
        let tile = Value::Argument(owner, index + 1);
        let yielded = self
            .yielded(owner, index)
            .flat_map(|value| self.origins(value, owner, InnerRounds::All));
        let carried: Vec<_> = yielded.filter_map(|value| self.bytes(value)).collect();
        let overlaps = |value: &Value| {
            self.bytes(*value).is_some_and(|(space, bytes)| {
                let mut others = carried.iter().filter(|other| other.0 == *space);
                others.any(|(_, other)| other.start.max(bytes.start) < other.end.min(bytes.end))
            })
        };
        let mut writes: Vec<&Op<'_>> = Vec::new();
        for op in self.body(owner).filter(|_| !carried.is_empty()) {
            if !["func.call", "memref.load", "memref.store", "scf.yield"].contains(&op.name) {
                continue;
            }
            let origins = |rounds| {
                (op.operands.iter()).map(move |&operand| self.origins(operand, owner, rounds))
            };
            // A value that may also be a new buffer was written there on purpose.
            let is_tile = |all: HashSet<_>| all.contains(&tile) && !all.iter().any(overlaps);
            let is_read = origins(InnerRounds::First).any(is_tile);
            if is_read && writes.iter().any(|write| may_precede(write, op)) {
                return true;
            }
            let is_other = |all: HashSet<_>| !all.contains(&tile) && all.iter().any(overlaps);
            if op.name != "scf.yield" && origins(InnerRounds::All).any(is_other) {
                writes.push(op);
            }
        }
        false
    }
}

/// Whether the two are not in different branches of one `if`.
fn may_precede(earlier: &Op<'_>, later: &Op<'_>) -> bool {
    let mut pairs = earlier.within.iter().zip(&later.within);
    !pairs.any(|(ours, theirs)| ours.0 == theirs.0 && ours.1 != theirs.1)
}
