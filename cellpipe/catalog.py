"""Every model's name, and what it needs. Reading this loads no torch."""

from typing import NamedTuple


class ModelSpec(NamedTuple):
    network: str
    """Its class, as module.Class in `networks`. Empty: it has no network."""
    needs: tuple[str, ...] = ()
    """Of "views", "task", "history" and "sequences"."""
    searches: bool = False
    """Whether the two searches run, to choose its fields and pairs."""
    has_trees: bool = False
    """Whether boosted trees on history fields are blended with the network, or stand alone."""
    is_scorecard: bool = False
    takes_many_classes: bool = False

    @property
    def can_be_monotone(self) -> bool:
        """A blend can, by leaving out its network."""
        return self.has_trees or self.is_scorecard

    @property
    def ships(self) -> bool:
        """The others are for comparison only."""
        return bool(self.network) or self.has_trees or self.is_scorecard


_VIEWS, _TASKS = ("views",), ("views", "task")

MODELS = {
    "cell": ModelSpec("cell.Cell", searches=True, has_trees=True, takes_many_classes=True),
    "cell-network": ModelSpec("cell.Cell", searches=True, takes_many_classes=True),
    "trees": ModelSpec("", has_trees=True, takes_many_classes=True),
    "scorecard": ModelSpec("", searches=True, is_scorecard=True),
    "lr": ModelSpec("lr.Lr"),
    "fm": ModelSpec("fm.Fm"),
    "afm": ModelSpec("afm.Afm"),
    "ffm": ModelSpec("ffm.Ffm"),
    "wide-deep": ModelSpec("wide_deep.WideDeep"),
    "dcn": ModelSpec("dcn.Dcn"),
    "nfm": ModelSpec("nfm.Nfm"),
    "deepfm": ModelSpec("deepfm.DeepFm"),
    "ipnn": ModelSpec("pnn.Ipnn"),
    "opnn": ModelSpec("pnn.Opnn"),
    "xdeepfm": ModelSpec("xdeepfm.XDeepFm"),
    "autoint": ModelSpec("autoint.AutoInt"),
    "autogroup": ModelSpec("autogroup.AutoGroup"),
    "autofis-fm": ModelSpec("autofis.AutoFisFm"),
    "autofis-ipnn": ModelSpec("autofis.AutoFisIpnn"),
    "fnn": ModelSpec("fnn.Fnn"),
    "deep-crossing": ModelSpec("deep_crossing.DeepCrossing"),
    "dssm": ModelSpec("dssm.Dssm"),
    "youtube-dnn": ModelSpec("youtube_dnn.YoutubeDnn"),
    "def": ModelSpec("embedding_forest.EmbeddingForest"),
    "dcnv2": ModelSpec("dcn.DcnV2"),
    "finalmlp": ModelSpec("finalmlp.FinalMlp"),
    "lightgbm": ModelSpec("", takes_many_classes=True),
    "hofm": ModelSpec("hofm.HigherOrderFm"),
    "exm": ModelSpec("exm.ExponentialMachine"),
    "svm": ModelSpec(""),
    "svm-poly": ModelSpec(""),
    "mvm": ModelSpec("mvm.Mvm", _VIEWS),
    "tf": ModelSpec("mvm.TensorFactorisation", _VIEWS),
    "sfm": ModelSpec("sfm.Sfm", _VIEWS),
    "stm": ModelSpec("stm.Stm", _VIEWS),
    "mfm": ModelSpec("mfm.MfmF", _TASKS),
    "mfm-t": ModelSpec("mfm.MfmT", _TASKS),
    "mfm-f": ModelSpec("mfm.MfmF", _TASKS),
    "mfm-f-s": ModelSpec("mfm.MfmFS", _TASKS),
    "din": ModelSpec("din.Din", ("history",)),
    "din-mean": ModelSpec("din.MeanPooling", ("history",)),
    "deepmood": ModelSpec("deepmood.MultiViewHead", ("sequences",)),
    "deepmood-fm": ModelSpec("deepmood.FmHead", ("sequences",)),
    "deepmood-fc": ModelSpec("deepmood.DenseHead", ("sequences",)),
}
