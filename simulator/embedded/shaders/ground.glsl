// Land, roads and sidewalks. `detail` picks a channel of the texture, and `extra` is the normal.

VARYING vec3 ray;
VARYING float slant;
flat VARYING vec3 albedo, channel;
flat VARYING vec2 finish;  // the texture's lightness where it is 0, and how much water the ground holds

#ifdef VERTEX
void main() {
    ray = position - eye;
    vec3 land = mix(colour * land_gain, sidewalk_colour * sidewalk_gain, paved_land);
    albedo = colour * (road_gain * detail.r + sidewalk_gain * detail.g) + land * detail.b;
    channel = 2.0 * detail * vec3(grain, joints, 1.0 - 0.6 * paved_land);
    finish = vec2(1.0 - dot(channel, vec3(0.5)), dot(detail, vec3(1.0, 0.9, 0.9 * paved_land)));
    // The root, since light adds up before the display's gamma does its work.
    slant = sqrt(max(dot(extra, to_sun), 0.0));
#ifdef SEGMENTATION
    albedo = colour;
#endif
    gl_Position = project(ray);
}
#elif defined(SEGMENTATION)
void main() { pixel = vec4(albedo, 1.0); }
#else
uniform sampler2D surfaces;

void main() {
    float range_m = length(ray);
    // The bias keeps the grain that a glancing view would blur away.
    vec4 surface = texture(surfaces, surface_spot(ray), -0.6);
    float sunny = sunshine(ray, range_m);
    vec3 light = skylight + sunlight * (sunny * slant) + night_light(ray);
    vec3 shade = albedo * light * (finish.x + dot(surface.rgb, channel));
    float mirror = 0.0;
#ifdef WET
    float ripple = surface.b - 0.5;
    float puddle = finish.y * puddle_at(surface.a + 0.3 * ripple), sheen = finish.y * damp;
    shade *= 1.0 - 0.1 * damp - 0.14 * sheen - 0.26 * puddle;
    vec3 bounced = vec3(ray.xy, -ray.z) / range_m;
    float glancing = 1.0 - abs(bounced.z);
    glancing *= glancing;
    mirror = gloss * (0.14 + 0.66 * glancing) * mix(0.2 * sheen, 1.0, puddle);
    mirror = clamp(mirror * (1.0 + 7.0 * rain * ripple), 0.0, 0.92);
#ifdef SHADOWS
    // A rough, wet road draws the sun out into a streak that points at the eye.
    vec3 off = bounced - to_sun;
    float aside = bounced.x * to_sun.y - bounced.y * to_sun.x;
    float glint = 1.0 / (1.0 + 90.0 * aside * aside + 14.0 * dot(off, off));
    shade += (sunlight + 0.3 * sunlight.r) * (sunny * sheen * gloss * glint * (0.75 + 3.0 * ripple));
#endif
#endif
    float hidden = fog(ray, range_m);
    pixel = vec4(mix(shade, fog_colour, hidden), mirror * (1.0 - hidden));
}
#endif
