#include "../unit.h"

#include "cudaenv/base/crypto.h"

/* The keys and the signature are those of the first test in RFC 8032. */
TEST(ed25519_agrees_with_its_rfc)
{
    const char *secret_text =
        "cudaenv-secret-1:9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
    struct ce_secret_key key;
    struct ce_signature signature;
    struct ce_error err;
    EXPECT(ce_secret_key_parse(secret_text, &key));
    EXPECT(ce_equal(ce_secret_key_text(arena, &key), secret_text));
    EXPECT(ce_equal(
        ce_public_key_text(arena, &key.public_key),
        "cudaenv-public-1:d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a"));
    EXPECT(ce_sign(&key, "", 0, &signature, &err));
    EXPECT(memcmp(signature.bytes, "\xe5\x56\x43\x00\xc3\x60\xac\x72", 8) == 0);
    EXPECT(!ce_public_key_parse(secret_text, &key.public_key));
}

TEST(a_signature_holds_only_for_its_message_and_key)
{
    struct ce_secret_key key, other;
    struct ce_public_key public_key;
    struct ce_signature signature;
    struct ce_error err;
    EXPECT(ce_secret_key_generate(&key, &err) && ce_secret_key_generate(&other, &err));
    EXPECT(ce_public_key_parse(ce_public_key_text(arena, &key.public_key), &public_key));
    EXPECT(ce_sign(&key, "one", 3, &signature, &err));
    EXPECT(ce_signature_is_valid(&public_key, "one", 3, &signature));
    EXPECT(!ce_signature_is_valid(&public_key, "two", 3, &signature));
    EXPECT(!ce_signature_is_valid(&other.public_key, "one", 3, &signature));
}
