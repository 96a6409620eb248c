"""The number of each job's random stream, so that no two jobs share one. Saved models' answers depend on them."""

from enum import IntEnum, unique


@unique
class Stream(IntEnum):
    POSTERIOR = 0
    BOOTSTRAP = 1
    ADVICE = 2
    SAMPLERS = 7
    IMPUTATION = 8
    GAUSSIAN_CHECK = 9
    TRIAL_BLANKS = 10
    STRUCTURAL_EM = 11
    HIDDEN_STARTS = 12
    AUGMENTATION = 13
    COMPLETED_TABLES = 14
    FILLING = 16
    ARC_BOOTSTRAP = 21
    ARC_POSTERIOR = 22
    FOLDS = 23
    GRAPH_POOL = 24
    GRAPH_CHECK = 30
    DESIGN = 31
    NEW_ROWS = 40
    BLENDS = 41
    WORLD_WEIGHTS = 60
    WORLD_GRAPHS = 61
    WORLD_PRIORS = 62
    STAND_INS = 63
    RANGES = 64
    SUPPRESSION = 65
    WITHIN_CELLS = 66
