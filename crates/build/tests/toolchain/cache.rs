use crate::project::*;

#[test]
#[ignore = "needs the toolchain: run scripts/check toolchain"]
fn the_cache_is_used_until_a_helper_changes() {
    let project = Project::with_helper();
    let (first, _) = project.try_compile(true).unwrap();

    let (second, report) = project.try_compile(true).unwrap();
    assert_eq!((report.compiled, report.cached), (0, 2));
    assert_eq!(second, first);

    project.edit("helper.py", "x * 2", "x + 2");
    let (third, _) = project.try_compile(true).unwrap();
    assert_says(program(third.variants().next().unwrap()), &["vadds"]);
}
