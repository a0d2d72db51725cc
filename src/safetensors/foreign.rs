//! Recognises the files that people give in place of a tensor.

/// What a file that starts with these bytes is, and how to get a tensor out of it.
pub(super) fn describe(start: &[u8]) -> Option<&'static str> {
    let contains = |text: &[u8]| start.windows(text.len()).any(|window| window == text);
    Some(match start {
        [b'P', b'K', ..] if contains(b".pkl") => {
            "this is a PyTorch checkpoint (a zip of pickles), which is never loaded; \
             save the tensors with safetensors.torch.save_file"
        }
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            "this is an .npz (zip) archive; save one of its arrays with \
             np.save(\"a.npy\", np.load(path)[name])"
        }
        _ if is_pickle(start) => {
            "this is a Python pickle, which is never loaded; \
             save the tensor with np.save or safetensors.torch.save_file"
        }
        _ if contains(b"version https://git-lfs") => {
            "this is a Git LFS pointer, not the data; fetch the file with `git lfs pull`"
        }
        [b'{', ..] if contains(b"\"weight_map\"") => {
            "this is the index of a sharded model; name one of the .safetensors files that it lists"
        }
        [0x1f, 0x8b, ..] => "this is compressed with gzip; unpack it first",
        [b'G', b'G', b'U', b'F', ..] => "this is a GGUF model; convert it to .safetensors",
        [0x89, b'H', b'D', b'F', ..] => "this is an HDF5 file; save the array with np.save",
        [b'<', ..] => "this is HTML or XML, perhaps a web page saved in place of a download",
        _ if start
            .iter()
            .all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace()) =>
        {
            "this is text, not a file of tensors; save the array with np.save or safetensors"
        }
        _ => return None,
    })
}

fn is_pickle(start: &[u8]) -> bool {
    // Protocols 0 and 1 have no mark; these start an array, a tensor, a list and a dictionary.
    const UNMARKED: [&[u8]; 6] = [b"cnumpy", b"ctorch", b"(lp0", b"(dp0", b"]q\0", b"}q\0"];
    matches!(start, [0x80, 2..=5, ..]) || UNMARKED.iter().any(|mark| start.starts_with(mark))
}
