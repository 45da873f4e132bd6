//! Templates and forms.

use mcpl_conform_fake_servers::template::{Escape, Form, ParseError, RenderError, Template};

fn template(text: &str) -> Template {
    text.parse().unwrap()
}

fn render(text: &str, value: &str, escape: Escape) -> String {
    let value = value.to_owned();
    let bytes = template(text).render(&|_| Some(value.clone().into()), escape);
    String::from_utf8(bytes.unwrap()).unwrap()
}

#[test]
fn each_form_spells_as_its_model_does() {
    let cases = [
        ("percent", "a /+*(~é", "a%20%2F%2B*(~%C3%A9"),
        ("percent-lower", "A/é", "A%2f%c3%a9"),
        ("percent-mixed", "/ //", "%2f%20%2F%2f"),
        ("percent-all", "a/", "%61%2F"),
        ("form", "a /*(~", "a+%2F*%28%7E"),
        ("decoded", "%252F+%c3%a9", "%2F+é"),
        (
            "json",
            "\"\\/\n\x08\x1b\u{2028}",
            "\\\"\\\\/\\n\\b\\u001b\u{2028}",
        ),
        ("json-slash", "a/\"", r#"a\/\""#),
        ("json-unicode", "a<é😀", r"a\u003c\u00e9\ud83d\ude00"),
        ("base64", "???>", "Pz8/Pg=="),
        ("base64url", "???>", "Pz8_Pg"),
        ("hex", "Z~", "5a7e"),
        ("hex-upper", "Z~", "5A7E"),
        ("coloured", "abcdef", "\x1b[31mabcde\x1b[0m\x1b[32mf\x1b[0m"),
        ("crlf", "a\nb", "a\r\nb"),
        ("spaces", "a\nb", "a b"),
        ("logged", "a\nb", "[debug] a\n[debug] b\n"),
        ("wrapped", &"é".repeat(77), &("é".repeat(76) + "\né")),
    ];
    for (name, value, expected) in cases {
        let form: Form = name.parse().unwrap();
        assert_eq!(form.to_string(), name);
        assert_eq!(form.apply(value.as_bytes()), expected.as_bytes(), "{name}");
    }
}

#[test]
fn blocks_repeat_encode_and_vary() {
    let cases = [
        ("${repeat 2}<${repeat 2}${v}${end}>${end}", "<//><//>"),
        ("${repeat 0}x${end}${fill 2}${bytes 41}", "##A"),
        ("${with percent|hex}a${v}${end}", "61253246"),
        ("${repeat 4}${spellings v 2} ${end}", "// %2F/ /%2F %2F%2F "),
        ("$${v}${dollar}{v}", "$/${v}"),
    ];
    for (text, expected) in cases {
        assert_eq!(render(text, "/", Escape::Nothing), expected);
        assert_eq!(template(text).to_string(), text);
    }
}

#[test]
fn escaping_depends_on_where_the_text_goes() {
    let text = r#""${v}${id}${bytes 22}"#;
    assert_eq!(render(text, "\"", Escape::Nothing), r#""""""#);
    assert_eq!(render(text, "\"", Escape::Values), r#""\""""#);
    assert_eq!(render(text, "\"", Escape::Everything), r#"\"\"\"""#);
}

#[test]
fn malformed_text_is_refused() {
    let cases = [
        ("${v", ParseError::UnclosedPlaceholder),
        ("${repeat 2}", ParseError::UnclosedBlock),
        ("${end}", ParseError::StrayEnd),
        ("${fill}", ParseError::BadPlaceholder("fill".into())),
        ("${fill -1}", ParseError::BadPlaceholder("fill -1".into())),
        ("${v|rot13}", ParseError::UnknownForm("rot13".into())),
        (&"${repeat 1}".repeat(100_000), ParseError::TooDeep),
    ];
    for (text, expected) in cases {
        assert_eq!(text.parse::<Template>(), Err(expected));
    }
}

#[test]
fn huge_counts_are_refused_or_cost_nothing() {
    let huge = usize::MAX;
    let rendered = |text: String| template(&text).render(&|_| None, Escape::Nothing);
    assert_eq!(
        rendered(format!("${{fill {huge}}}")),
        Err(RenderError::TooLarge)
    );
    assert_eq!(
        rendered(format!("${{repeat {huge}}}ab${{end}}")),
        Err(RenderError::TooLarge)
    );
    assert_eq!(
        rendered(format!("${{repeat {huge}}}${{end}}")),
        Ok(Vec::new())
    );
}

#[test]
fn a_template_can_be_inspected_and_shrunk() {
    let mut text = template("${fill 9}${with hex}${repeat 5}${a|json}${end}${end}${b}");
    assert_eq!(text.names(), ["a", "b"]);
    assert_eq!(text.forms_of("a"), [Form::Hex, Form::Json]);
    text.scale_down(2);
    assert!(text.replace_in_fills(2, "é") && !text.replace_in_fills(4, "x"));
    let expected = "é${fill 3}${with hex}${repeat 3}${a|json}${end}${end}${b}";
    assert_eq!(text.to_string(), expected);
}
