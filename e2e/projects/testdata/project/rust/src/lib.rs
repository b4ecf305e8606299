pub fn answer() -> String {
    itoa::Buffer::new().format(6 * 7).to_owned()
}

#[test]
fn is_right() {
    assert_eq!(answer(), "42");
}
