// Draws a SOLID or a CUTOUT mesh into the shadow map. Sprites turn to face the sun.

VARYING vec3 spot;

#ifdef VERTEX
void main() {
    vec3 point = position;
#ifdef CUTOUT
    vec2 away = normalize(shadow_fall + 1e-6);
    point.xy += vec2(-away.y, away.x) * extra.x;
    // What shines casts nothing.
    if (extra.y != 0.0) point = vec3(0.0);
    spot = detail;
#endif
    gl_Position = vec4(shadow_spot(point) * 2.0 - 1.0, 1.0);
}
#else
uniform sampler2DArray cutouts;

void main() {
#ifdef CUTOUT
    // A low bar, or a post thinner than a texel would cast a dotted line.
    if (texture(cutouts, spot).a < 0.28) discard;
#endif
}
#endif
