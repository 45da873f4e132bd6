//! Certificates for loopback, made once per process. Their keys never leave memory.

use std::{
    error::Error,
    io,
    sync::{Arc, LazyLock},
};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{ServerConfig, crypto::ring, pki_types::PrivatePkcs8KeyDer},
};

/// A server's certificate and the authority behind it.
pub(crate) struct Identity {
    /// The authority's certificate, as PEM.
    pub(crate) ca: String,
    pub(crate) acceptor: TlsAcceptor,
}

type Made = Result<Identity, Box<dyn Error + Send + Sync>>;

/// The identity whose authority hosts are told to trust.
pub(crate) fn trusted() -> io::Result<&'static Identity> {
    static MADE: LazyLock<Made> = LazyLock::new(|| make("mcpl-conform test authority"));
    explained(&MADE)
}

/// An identity that is as good, but for its authority.
pub(crate) fn untrusted() -> io::Result<&'static Identity> {
    static MADE: LazyLock<Made> = LazyLock::new(|| make("mcpl-conform unknown authority"));
    explained(&MADE)
}

fn explained(made: &Made) -> io::Result<&Identity> {
    made.as_ref()
        .map_err(|error| io::Error::other(format!("can't make a certificate: {error}")))
}

// Strict verifiers, such as Python's, insist on the key usages and key identifiers.
fn make(authority: &str) -> Made {
    let mut ca = CertificateParams::default();
    ca.distinguished_name.push(DnType::CommonName, authority);
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)?;

    let mut leaf = CertificateParams::new(["127.0.0.1", "localhost"].map(String::from))?;
    leaf.distinguished_name
        .push(DnType::CommonName, "localhost");
    leaf.is_ca = IsCa::ExplicitNoCa;
    leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    leaf.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
    let chain = vec![leaf.signed_by(&key, &ca)?.der().clone()];

    #[allow(
        deprecated,
        reason = "made-up credentials on loopback need no post-quantum keys"
    )]
    let mut provider = ring::default_provider();
    // The default, P-384, would cost more than all the rest of a case.
    provider.kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1];
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok(Identity {
        ca: ca.pem(),
        acceptor: Arc::new(config).into(),
    })
}
