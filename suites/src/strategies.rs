//! Proptest strategies for credentials and sequences, for the checks here and for your own.
//!
//! ```
//! use mcpl_conform_fake_servers::Transport;
//! use mcpl_conform_suites::strategies;
//! use proptest::prelude::*;
//!
//! proptest!(|(credential in strategies::credential(Transport::Stdio))| {
//!     let logged = format!("bad token {}", credential.value).replace(&credential.value, "…");
//!     prop_assert_eq!(logged, "bad token …");
//! });
//! ```

use mcpl_conform_fake_servers::{Era, Transport};
use proptest::{prelude::*, sample::select};
use rand::{SeedableRng, rngs::ChaCha8Rng};

use crate::credential::{CORE_LENGTHS, Credential, Recipe, Shape, Source};
use crate::{Case, Profile};

/// Recipes for every `core` source of a transport, in every shape and length that it can hold.
pub fn recipe(transport: Transport) -> impl Strategy<Value = Recipe> {
    let length = prop_oneof![
        6 => *CORE_LENGTHS.start()..=64,
        2 => 65..=512_usize,
        1 => 513..=*CORE_LENGTHS.end(),
    ];
    (select(Source::all(transport)), select(Shape::ALL), length).prop_map(
        |(source, shape, length)| {
            let shape = Some(shape).filter(|shape| source.holds(*shape));
            let shape = shape.unwrap_or_default();
            // A url has less room than a header or a variable.
            let share = if source.is_in_url() { 4 } else { 1 };
            let longest = CORE_LENGTHS.end() / (share * shape.growth()) - shape.public_length();
            let length = length.clamp(source.shortest(shape), longest);
            Recipe::new(source, shape, length)
        },
    )
}

/// Credentials made from [`recipe`]. They shrink in length and shape, never in their characters,
/// since a credential of zeros would match by chance.
pub fn credential(transport: Transport) -> impl Strategy<Value = Credential> {
    (recipe(transport), any::<u64>().no_shrink())
        .prop_map(|(recipe, seed)| recipe.generate(&mut ChaCha8Rng::seed_from_u64(seed)))
}

/// Valid sequences of up to 40 steps: in `strict` on up to four connections at once, and otherwise
/// on one. They shrink by losing connections, steps and overlap, and then in their sizes.
///
/// None where no sequence is generated: over TLS, and on HTTP+SSE in the stateless era.
pub fn sequence(
    transport: Transport,
    era: Era,
    profile: Profile,
) -> Option<impl Strategy<Value = Case>> {
    let suite = if profile == Profile::Strict {
        "company"
    } else {
        "history"
    };
    let id = format!("{suite}/generated/{transport}/{era}");
    crate::checks(profile)
        .into_iter()
        .find(|check| check.id() == id)
}
