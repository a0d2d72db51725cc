//! A wrong shape or option is an error that names it, with nothing launched.

use ascend_aot::testing::Case;
use ascend_aot::{DType, Error};

use crate::support::*;

/// Words such as `x=2,8` give an input of zeros, and those such as `eps:1` an option.
fn case(op: &str, words: &str) -> Case {
    words.split(' ').fold(Case::new(), |case, word| {
        let (name, value) = word.split_once(['=', ':']).unwrap();
        let mut parameters = crate::support::op(op).parameters.iter();
        let name = parameters
            .find(|parameter| parameter.name == name)
            .unwrap()
            .name;
        if word.contains(':') {
            return case.option(name, value);
        }
        let shape: Vec<usize> = value.split(',').map(|axis| axis.parse().unwrap()).collect();
        case.values(name, &shape, [0])
    })
}

/// An op, a call that it accepts, and changes to that, each with the argument that it spoils.
type Refusals = (
    &'static str,
    &'static str,
    &'static [(&'static str, &'static str)],
);

#[rustfmt::skip]
const REFUSALS: &[Refusals] = &[
    ("rms-norm", "x=2,8 weight=8", &[("weight=7", "weight"), ("residual=3,8", "residual")]),
    ("swiglu", "x=2,8", &[("x=2,7", "x"), ("rows=2", "live_rows")]),
    (
        "rope-cache",
        "q=1,2,8 k=1,1,8 v=1,1,8 positions=1 slots=1 cos-sin=4,8 k-cache=1,16,1,8 v-cache=1,16,1,8",
        &[
            ("k=2,1,8", "k"), ("v=1,2,8", "v"), ("slots=2", "slots"), ("cos-sin=4,10", "cos_sin"),
            ("cos-sin=4,3", "cos_sin"), ("v-cache=2,16,1,8", "v_cache"), ("q=1,1,258", "q"),
            ("q-weight=8 k-weight=4", "k_weight"),
        ],
    ),
    (
        "attention",
        "q=1,2,64 k-cache=1,16,2,64 v-cache=1,16,2,64 block-tables=1,1 kv-lengths=1",
        &[
            ("q=1,3,64", "q"), ("q=1,34,64", "q"), ("q=2,2,64", "q"), ("q=1,2,256", "q"),
            ("q=1,2,128", "k_cache"), ("k-cache=1,24,2,64 v-cache=1,24,2,64", "k_cache"),
            ("kv-lengths=2", "kv_lengths"), ("q-starts=1", "q_starts"), ("window:0", "window"),
            ("scale:0", "scale"),
        ],
    ),
    (
        "moe-route",
        "logits=1,32 top-k:2",
        &[
            ("top-k:0", "top_k"), ("top-k:17", "top_k"), ("logits=1,513", "logits"),
            ("bias=31", "bias"), ("groups:5 top-groups:1", "groups"),
            ("groups:0 top-groups:0", "groups"), ("groups:4 top-groups:5", "top_groups"),
            ("groups:16 top-groups:1 top-k:3", "top_k"),
        ],
    ),
    (
        "moe-dispatch",
        "experts=2,2 num-experts:4",
        &[
            ("num-experts:1025", "num-experts"), ("first-expert:4", "first-expert"),
            ("first-expert:2 local-experts:3", "local-experts"), ("experts=1,129", "top_k"),
        ],
    ),
    (
        "grouped-matmul",
        "x=2,4 weights=3,5,4 offsets=4",
        &[("weights=3,5,6", "weights"), ("offsets=3", "offsets"), ("x-scales=2", "x-scales")],
    ),
    (
        "moe-combine",
        "x=4,8 positions=2,2 weights=2,2",
        &[("weights=2,3", "weights"), ("residual=2,7", "residual")],
    ),
    ("quantize", "x=2,8", &[("x=2,0", "x"), ("x=2,2,2", "x")]),
    (
        "matmul-int8",
        "x=2,4 x-scales=2 y=3,4 y-scales=3",
        &[("y=3,5", "y"), ("y-scales=2", "y_scales"), ("bias=2", "bias"), ("x=2,131072", "x")],
    ),
    (
        "sample",
        "logits=2,8",
        &[("logits=1,262145", "logits"), ("temperature=2", "uniform"), ("top-k=3", "top_k")],
    ),
];

#[test]
fn each_wrong_argument_is_named_and_nothing_is_launched() {
    let stream = emulator().stream().unwrap();
    let attempt = |name, words: &str| {
        let trial = op(name).trial(&case(name, words), DType::Bf16);
        let outcome = trial.and_then(|trial| trial.stage(&stream)?.launch(&stream));
        stream.synchronize().unwrap();
        (
            outcome,
            stream.device().take_profile().unwrap().counts.blocks,
        )
    };
    for &(name, sound, changes) in REFUSALS {
        assert!(matches!(attempt(name, sound), (Ok(()), 1..)), "{name}");
        for (change, argument) in changes {
            match attempt(name, &format!("{sound} {change}")) {
                (Err(error @ Error::InvalidArgument { .. }), 0)
                    if error.to_string().starts_with(&format!("`{argument}`")) => {}
                other => panic!("{name} with {change}: {other:?}"),
            }
        }
    }
}
