"""Networks that were trained elsewhere: read without running their code, and checked."""
