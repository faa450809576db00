# How a picture's regions are stored: written by regions.pyx, and laid out for the scan in fuzzy.pyx.

cdef enum:
    REGIONS = 8
    FEATURES = 6  # red, green, blue, compactness, solidity, eccentricity
    WIDTH_STEPS = 1 << 15  # to a distance of 1

cdef enum:
    COLOUR  # the first three features
    SHAPE

cdef enum WeightRow:
    BY_AREA
    BY_SMALLNESS
    BY_CENTRE
    BY_BORDER
    BY_DISTINCTNESS
    WEIGHT_ROWS

# Every member is made of bytes, so a record may lie at any address. Places that no region fills repeat the features
# of the first region, so that they change no minimum, and have no weight.
cdef struct Record:
    uint8_t features[FEATURES * REGIONS]  # in 255ths; see feature_at
    uint8_t weights[<int>WEIGHT_ROWS][REGIONS]  # shares of about 255, and at least 1 for a region
    uint8_t widths[2][2]  # eq. 2 on COLOUR and on SHAPE, low byte first


cdef inline int feature_at(int region, int feature) noexcept nogil:
    """Features go in pairs, and each pair of all the regions fills one vector."""
    return 2 * (feature // 2 * REGIONS + region) + feature % 2
