//! Any bytes, as each of a model's files, as a dumped launch and as each short text that users
//! write, give a value or an error.
#![no_main]

#[allow(dead_code)]
#[path = "../../examples/generate/src/config.rs"]
mod config;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use ascend_aot::safetensors::Checkpoint;
use ascend_aot_bundle::dump::Record;
use tempfile::TempDir;

const HEADER: &str = r#"{"w":{"dtype":"BF16","shape":[2,4],"data_offsets":[0,16]}}"#;
const SEEDS: [&str; 6] = [
    HEADER,
    concat!(
        r#"{"__metadata__":{"ascend_aot.launch":"{\"function\":\"f\",\"variant\":\"f\",\"types\":{},"#,
        r#"\"constants\":{\"N\":{\"int\":1}},\"sources\":[],\"knows_imports\":true,\"arguments\":[],"#,
        r#"\"values\":[1],\"grid\":[1,1,1],\"buffers\":[],\"missing\":null}"}}"#
    ),
    r#"{"weight_map":{"w":"shard"}}"#,
    r#"{"model_type":"qwen3_moe","vocab_size":9,"hidden_size":8,"intermediate_size":4,
    "num_hidden_layers":2,"num_attention_heads":2,"num_experts":4,"decoder_sparse_step":1,
    "layer_types":["full_attention"],"rope_scaling":{"type":"linear","factor":2}}"#,
    "T=fp16,SHAPE=(2, 8),BLOCK=1024",
    "equal-stores@norm.py:37",
];

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a folder can be made"));

libfuzzer_sys::fuzz_target!(init: ascend_aot_fuzz::seeds::texts("model", &SEEDS), |data: &[u8]| {
    let (shard, index) = (FOLDER.path().join("shard"), "model.safetensors.index.json");
    let framed = [&(data.len() as u64).to_le_bytes(), data, &[0; 16]].concat();
    for file in [data, &framed] {
        fs::write(&shard, file).expect("the folder is writable");
        read_all(&shard);
        let _ = Record::read(file);
    }
    fs::write(FOLDER.path().join(index), data).expect("the folder is writable");
    read_all(FOLDER.path());

    if let Ok(json) = serde_json::from_slice(data)
        && let Ok(config) = config::Config::parse(&json)
    {
        config.has_experts(0);
    }
    if let Ok(text) = str::from_utf8(data) {
        ascend_aot_bundle::Selector::parse(text);
        let _ = text.parse::<ascend_aot_emulator::Waiver>();
    }
});

fn read_all(path: &Path) {
    let Ok(checkpoint) = Checkpoint::open(path) else {
        return;
    };
    for tensor in checkpoint.names().flat_map(|name| checkpoint.tensor(name)) {
        let _ = (tensor.read::<f32>(), tensor.read::<i32>());
        let _ = tensor.slice(1, 1..3).map(|part| part.read::<f32>());
    }
}
