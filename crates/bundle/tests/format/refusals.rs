use ascend_aot_bundle::{Bundle, Error, limits};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sample;

fn sample_bytes() -> Vec<u8> {
    sample::bundle().to_bytes().unwrap()
}

/// Gives edited bytes a right size and checksum, as docs/bundles.md describes them.
fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    let size = bytes.len() as u64;
    bytes[16..24].copy_from_slice(&size.to_le_bytes());
    let checksum = crc32fast::hash(&bytes[16..]);
    bytes[12..16].copy_from_slice(&checksum.to_le_bytes());
    bytes
}

fn with_index(edit: impl FnOnce(String) -> String) -> Vec<u8> {
    let bytes = sample_bytes();
    let end = 32 + u32::from_le_bytes(bytes[24..28].try_into().unwrap()) as usize;
    let index = miniz_oxide::inflate::decompress_to_vec(&bytes[32..end]).unwrap();
    let index = edit(String::from_utf8(index).unwrap());
    let packed = miniz_oxide::deflate::compress_to_vec(index.as_bytes(), 1);
    let sizes = [packed.len(), index.len()]
        .map(|size| (size as u32).to_le_bytes())
        .concat();
    seal([&bytes[..24], &sizes, &packed, &bytes[end..]].concat())
}

fn refusal(bytes: Vec<u8>) -> String {
    Bundle::from_bytes(bytes).unwrap_err().to_string()
}

/// Whatever opens must be safe to use in full.
fn use_if_it_opens(bytes: Vec<u8>) {
    let Ok(bundle) = Bundle::from_bytes(bytes) else {
        return;
    };
    for variant in bundle.variants() {
        assert!(ascend_aot_bundle::is_identifier(&variant.symbol));
        for blob in variant
            .images
            .iter()
            .map(|image| &image.code)
            .chain([&variant.linalg])
        {
            assert!(
                blob.unpack()
                    .map_or(true, |content| content.len() as u64 == blob.size())
            );
        }
    }
    assert_eq!(
        Bundle::from_bytes(bundle.to_bytes().unwrap()).unwrap(),
        bundle
    );
}

#[test]
fn every_cut_and_every_changed_byte_is_refused() {
    let bytes = sample_bytes();
    for at in 0..bytes.len() {
        let cut = Bundle::from_bytes(bytes[..at].to_vec());
        assert!(
            matches!(cut, Err(Error::CutOff { .. }))
                || at < 8 && matches!(cut, Err(Error::NotABundle))
        );
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        assert!(Bundle::from_bytes(changed).is_err(), "byte {at}");
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert!(refusal(b"[[kernel]]\n".to_vec()).contains("not a kernel bundle"));
    assert!(
        refusal(b"version https://git-lfs.github.com/spec/v1\n".to_vec()).contains("git lfs pull")
    );
    let newer = refusal(b"ASCNDAOT\x09\0\0\0anything".to_vec());
    assert!(
        newer.contains("version 9") && newer.contains("upgrade ascend-aot"),
        "{newer}"
    );
}

#[test]
fn a_huge_file_is_refused_from_its_header() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut header = sample_bytes()[..32].to_vec();
    header[16..24].copy_from_slice(&(64u64 << 30).to_le_bytes());
    std::fs::write(&file, header).unwrap();
    file.as_file().set_len(64 << 30).unwrap();
    assert!(matches!(
        Bundle::open(&file),
        Err(Error::TooLarge {
            limit: limits::FILE_BYTES,
            ..
        })
    ));
}

#[test]
fn stated_sizes_are_limited_and_not_trusted() {
    let mut huge_index = sample_bytes();
    huge_index[28..32].copy_from_slice(&u32::MAX.to_le_bytes());
    assert!(refusal(seal(huge_index)).contains("index is 4294967295, over the limit"));

    let stating = |size: &str| {
        with_index(|index| index.replacen("\"bytes\":15", &format!("\"bytes\":{size}"), 1))
    };
    assert!(refusal(stating("99999999999")).contains("over the limit"));
    let understated = Bundle::from_bytes(stating("3")).unwrap();
    assert!(
        understated
            .variants()
            .next()
            .unwrap()
            .linalg
            .unpack()
            .is_err()
    );

    assert!(refusal(with_index(|_| "[".repeat(1 << 18))).contains("index is not valid"));
}

#[test]
fn a_decompression_bomb_stops_at_its_stated_size() {
    // One zero, then copies of it: 13 bytes unpack to 2064, and all of them to 1 GiB.
    let copies = b"\x05\xa3\x60\x14\x8c\x82\x51\x30\x0a\x46\xc1\x28\x18".repeat(1 << 19);
    let bomb = [b"\x63\x18", &copies[..]].concat();
    let sizes = [bomb.len() as u32, 1 << 20].map(u32::to_le_bytes).concat();
    let file = seal([&sample_bytes()[..24], &sizes, &bomb].concat());
    assert!(refusal(file).contains("does not unpack to its stated size"));
}

#[test]
fn an_index_that_breaks_a_rule_is_refused() {
    let cases = [
        ("\"scale\"", "\"scale(){}\"", "not a plain name"),
        ("\"X\"", "\"x: ()\"", "not a plain name"),
        ("\"BLOCK\"", "\"../B\"", "not a plain name"),
        ("scale_fp32", "scale_fp16", "occurs twice"),
        (
            "\"kernels.toml\"",
            "\"/kernels.toml\"",
            "not a relative path",
        ),
        ("\"scale.py\"", "\"scale\\n.py\"", "not a relative path"),
        ("\"i32\"", "\"fp16\"", "cannot be passed by value"),
        (
            "\"T\":\"fp32\"",
            "\"T\":\"bf16\"",
            "disagrees with its type variable",
        ),
        ("-inf", "NaN", "is NaN"),
        ("Ascend910B1", "Ascend910B4", "occurs twice"),
    ];
    for (from, to, cause) in cases {
        let message = refusal(with_index(|index| index.replace(from, to)));
        assert!(message.contains(cause), "{to}: {message}");
    }
    let message = refusal(with_index(|index| index.replacen("\"n\"", "\"m\"", 1)));
    assert!(message.contains("differ in their arguments"), "{message}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn edited_bytes_with_a_right_checksum_never_panic(edits: Vec<(prop::sample::Index, u8)>) {
        let mut bytes = sample_bytes();
        for (at, value) in edits.into_iter().take(3) {
            *at.get_mut(&mut bytes) = value;
        }
        use_if_it_opens(seal(bytes));
    }

    #[test]
    fn an_edited_index_never_panics(at: prop::sample::Index, cut in 0..3usize, text in r#"[0-9]{0,20}|[-a-z"{}\[\],:]{0,3}"#) {
        use_if_it_opens(with_index(|mut index| {
            let at = at.index(index.len() - cut);
            index.replace_range(at..at + cut, &text);
            index
        }));
    }
}
