//! A timing that others measured on a card and published. `README.md` names the sources.

/// Launches of one kernel on the same data.
pub struct Series {
    pub title: &'static str,
    pub soc: &'static str,
    pub function: &'static str,
    /// The elements of each pointer argument. The last is the output.
    pub tensors: &'static [usize],
    pub scalars: &'static [i32],
    pub points: &'static [Point],
}

pub struct Point {
    pub constants: &'static str,
    pub blocks: usize,
    pub published_us: f64,
    /// The published busy times of the scalar, vector, MTE2 and MTE3 pipes.
    pub pipes_us: Option<[f64; 4]>,
    /// Why the model is not held to this point, if it is not.
    pub caveat: Option<&'static str>,
}

pub const fn point(constants: &'static str, blocks: usize, published_us: f64) -> Point {
    Point {
        constants,
        blocks,
        published_us,
        pipes_us: None,
        caveat: None,
    }
}
