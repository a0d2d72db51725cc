use std::collections::HashMap;

use ascend_aot::profile::Profile;
use serde_json::{Value, json};

use crate::{layer_norm, matmul, profile};

fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Value {
    let mut text = Vec::new();
    write(&mut text).unwrap();
    serde_json::from_slice(&text).unwrap()
}

fn two_launches() -> Profile {
    profile("Ascend910B4", |stream| {
        layer_norm(stream, 90);
        matmul(stream);
    })
}

#[test]
fn the_json_has_its_fixed_keys() {
    let profile = two_launches();
    let json = written(|out| profile.write_json(out));
    assert_eq!(
        (&json["launches"], &json["blocks"]),
        (&json!(2), &json!(91))
    );
    assert_eq!(json["gm_bytes_read"], profile.counts.gm_bytes_read);
    assert_eq!(json["gm_bytes_written"], profile.counts.gm_bytes_written);
    assert_eq!(json["scalar_accesses"], profile.counts.scalar_accesses);
    assert!((json["estimated_us"].as_f64().unwrap() - profile.estimate.estimated_us).abs() < 1e-9);
    assert_eq!(json["bottleneck"], "scalar");
    assert_eq!(json["per_launch"][1]["arguments"][0]["name"], "workspace");
}

#[test]
fn a_profile_of_nothing_is_still_valid() {
    let profile = profile("Ascend910B4", |_| {});
    let json = written(|out| profile.write_json(out));
    assert_eq!(
        (&json["launches"], &json["bottleneck"]),
        (&json!(0), &json!("none"))
    );
    assert_eq!(
        written(|out| profile.write_trace(out))["traceEvents"],
        json!([])
    );
    assert!(!profile.to_string().contains("NaN"));
}

#[test]
fn the_trace_has_named_tracks_whose_slices_do_not_overlap() {
    let profile = two_launches();
    let trace = written(|out| profile.write_trace(out));
    assert_eq!(trace["otherData"]["complete"], true);
    let events = trace["traceEvents"].as_array().unwrap();
    let nanoseconds = |us: &Value| (us.as_f64().unwrap() * 1e3).round() as u64;
    // A viewer drops a slice that overlaps another on its track.
    let mut ends = HashMap::new();
    for event in events {
        let track = (&event["pid"], &event["tid"]);
        if event["name"] == "thread_name" {
            ends.insert(track, 0);
        } else if event["ph"] == "X" {
            let (start, length) = (nanoseconds(&event["ts"]), nanoseconds(&event["dur"]));
            let earlier_end = ends
                .insert(track, start + length)
                .expect("the track has a name");
            assert!(earlier_end <= start && length > 0, "{event}");
        }
    }
    assert_eq!(
        ends.into_values().max(),
        Some(nanoseconds(&json!(profile.estimate.estimated_us)))
    );

    let named = |name: &str| events.iter().find(|event| event["name"] == name).unwrap();
    let load = &named("load_gm_to_ubuf_1d_float")["args"];
    assert_eq!(load["bytes"], 4096);
    assert!(
        load["source"]
            .as_str()
            .unwrap()
            .starts_with("layer_norm_baseline.py:")
    );
    assert!(nanoseconds(&named("block 89")["ts"]) > nanoseconds(&named("block 49")["ts"]));
}
