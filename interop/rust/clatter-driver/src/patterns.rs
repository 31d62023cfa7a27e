//! clatter's post-quantum patterns.

use clatter::handshakepattern::{self as patterns, HandshakePattern, Token};

pub fn pq() -> Vec<HandshakePattern> {
    vec![
        // clatter has no pqN, but its state machine runs it.
        HandshakePattern::new("pqN", &[], &[Token::S], &[&[Token::Skem]], &[]),
        patterns::noise_pqnn(),
        patterns::noise_pqnk(),
        patterns::noise_pqnx(),
        // clatter names this one "pqNK" by mistake. Adding no psks changes the name alone.
        patterns::noise_pqkn().add_psks(&[], "pqKN"),
        patterns::noise_pqkk(),
        patterns::noise_pqkx(),
        patterns::noise_pqxn(),
        patterns::noise_pqxk(),
        patterns::noise_pqxx(),
        patterns::noise_pqin(),
        patterns::noise_pqik(),
        patterns::noise_pqix(),
        patterns::noise_pqnn_psk2(),
        patterns::noise_pqnk_psk2(),
        patterns::noise_pqnx_psk2(),
        patterns::noise_pqkn_psk2(),
        patterns::noise_pqkk_psk2(),
        patterns::noise_pqkx_psk2(),
        patterns::noise_pqxn_psk3(),
        patterns::noise_pqxk_psk3(),
        patterns::noise_pqxx_psk3(),
        patterns::noise_pqin_psk1(),
        patterns::noise_pqin_psk2(),
        patterns::noise_pqik_psk1(),
        patterns::noise_pqik_psk2(),
        patterns::noise_pqix_psk2(),
        // It names no form with two psks, but runs them.
        patterns::noise_pqxx().add_psks(&[2, 3], "pqXXpsk2+psk3"),
    ]
}

pub fn hybrid() -> Vec<HandshakePattern> {
    vec![
        patterns::noise_hybrid_nn(),
        patterns::noise_hybrid_nk(),
        patterns::noise_hybrid_nx(),
        patterns::noise_hybrid_kn(),
        patterns::noise_hybrid_kk(),
        patterns::noise_hybrid_kx(),
        patterns::noise_hybrid_xn(),
        patterns::noise_hybrid_xk(),
        patterns::noise_hybrid_xx(),
        patterns::noise_hybrid_in(),
        patterns::noise_hybrid_ik(),
        patterns::noise_hybrid_ix(),
        patterns::noise_hybrid_nn_psk0(),
        patterns::noise_hybrid_nn_psk2(),
        patterns::noise_hybrid_nk_psk2(),
        patterns::noise_hybrid_nx_psk2(),
        patterns::noise_hybrid_xn_psk3(),
        patterns::noise_hybrid_xk_psk3(),
        patterns::noise_hybrid_xx_psk3(),
        patterns::noise_hybrid_kn_psk0(),
        patterns::noise_hybrid_kn_psk2(),
        patterns::noise_hybrid_kk_psk2(),
        patterns::noise_hybrid_kx_psk2(),
        patterns::noise_hybrid_in_psk1(),
        patterns::noise_hybrid_in_psk2(),
        patterns::noise_hybrid_ik_psk1(),
        patterns::noise_hybrid_ik_psk2(),
        patterns::noise_hybrid_ix_psk2(),
        patterns::noise_hybrid_nn().add_psks(&[0, 2], "hybridNNpsk0+psk2"),
    ]
}
