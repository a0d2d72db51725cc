//! `ASCEND_AOT_DUMP` in a graph. A process reads it once, so the test runs itself again.

use std::process::Command;
use std::{env, fs};

use ascend_aot::ops::LayerNorm;
use safetensors::SafeTensors;

use crate::common::*;

#[test]
fn each_replay_of_a_graph_is_saved() {
    if env::var_os("ASCEND_AOT_DUMP").is_some() {
        return emulated(|_, stream| {
            let row = stream.upload_slice(&ROW, &[1, 4]).unwrap();
            let mut out = stream.zeros(&[1, 4]).unwrap();
            let graph =
                stream.capture(|capture| LayerNorm::new().run_into(capture, &row, &mut out));
            let graph = graph.unwrap();
            (0..2).for_each(|_| stream.replay(&graph).unwrap());
            stream.synchronize().unwrap();
        });
    }
    let folder = tempfile::tempdir().unwrap();
    let again = Command::new(env::current_exe().unwrap())
        .arg("each_replay_of_a_graph_is_saved")
        .env("ASCEND_AOT_DUMP", folder.path())
        .output()
        .unwrap();
    assert!(again.status.success(), "{again:?}");

    let files = fs::read_dir(&folder).unwrap();
    let mut files: Vec<_> = files.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let tensor = |launch: usize, name| -> Vec<f32> {
        let bytes = fs::read(&files[launch]).unwrap();
        let tensors = SafeTensors::deserialize(&bytes).unwrap();
        bytemuck::pod_collect_to_vec(tensors.tensor(name).unwrap().data())
    };
    assert_eq!(files.len(), 2);
    assert_eq!(tensor(0, "X.before"), ROW);
    assert_eq!(tensor(0, "Y.before"), [0.0; 4]);
    assert_normalised(&tensor(0, "Y.after"));
    assert_normalised(&tensor(1, "Y.before"));
}
