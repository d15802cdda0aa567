"""The synthetic dataset, with structure planted for each part of a model to find.

- Each modality carries its own noisy copy of the label, so every modality adds something.
- A turn also carries a cue to the label of the next turn, which only a model of sequence can place.
- Turns about the same person, place or topic share an emotion, however far apart they are.
- The other turns show their speaker's mood, which is steady within a dialogue.
"""

import numpy as np

from harness.ingest.source import Source

SHARES = {"neutral": 0.4, "joy": 0.25, "anger": 0.15, "sadness": 0.12, "surprise": 0.08}
PHRASES = {
    "neutral": ["it is fine", "as usual", "nothing new", "I suppose so"],
    "joy": ["how lovely", "I am delighted", "what good news", "this is wonderful"],
    "anger": ["how dare they", "I am furious", "this is an outrage", "enough is enough"],
    "sadness": ["what a pity", "I feel so low", "it breaks my heart", "I miss it"],
    "surprise": ["no way", "I never saw it coming", "who would have thought", "that is astonishing"],
}
SUBJECTS = {
    "entity": ("About {}, ", ["Nadia", "Omar", "Priya", "Quentin", "Rosa", "Stefan"]),
    "location": ("As for {}, ", ["Lisbon", "Nairobi", "Osaka", "Quito", "Tallinn", "Perth"]),
    "keyword": ("About the {}, ", ["wedding", "exam", "lease", "concert", "merger", "harvest"]),
}
SPEAKERS = {"Ada": "female", "Ben": "male", "Cleo": "female", "Dev": "male", "Eva": "female", "Finn": "male"}
WIDTHS = {"text": 24, "audio": 16, "visual": 12}
LABEL_STRENGTH, CUE_STRENGTH, GENDER_STRENGTH = 0.8, 1.2, 1.5  # against unit noise
ON_SUBJECT, FITTING_PHRASE = 0.7, 0.6  # shares of the turns


def generate(dialogues: int = 300, seed: int = 0) -> Source:
    random = np.random.default_rng(seed)
    classes = list(SHARES)
    rows = [row for index in range(dialogues) for row in _dialogue(index, random)]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    label = np.array([classes.index(name) for name in columns["label"]])
    continues = np.array(columns["dialogue"]) == np.roll(columns["dialogue"], -1)
    vectors = {}
    for modality, width in WIDTHS.items():
        axes = np.linalg.qr(random.normal(size=(width, width)))[0]
        signal = LABEL_STRENGTH * axes[label]
        signal += CUE_STRENGTH * axes[len(classes) + np.roll(label, -1)] * continues[:, None]
        if modality == "audio":
            signal += GENDER_STRENGTH * np.outer(np.array(columns["gender"]) == "male", axes[-1])
        # Rounded, so that the last bits of the factorisation do not change the data between machines.
        vectors[modality] = (signal + random.normal(size=signal.shape)).round(3).astype(np.float32)
    places = [f"demo, row {row + 1}" for row in range(len(rows))]
    return Source("demo", places, columns, vectors=vectors, classes=classes, synthetic=True)


def _dialogue(index: int, random: np.random.Generator) -> list[dict[str, str]]:
    def emotion() -> str:
        return str(random.choice(list(SHARES), p=list(SHARES.values())))

    moods = {str(name): emotion() for name in random.choice(list(SPEAKERS), random.integers(2, 4), replace=False)}
    subjects = [(kind, str(random.choice(names)), emotion()) for kind, (_, names) in SUBJECTS.items()]
    rows = []
    for _ in range(random.integers(6, 21)):
        speaker = str(random.choice(list(moods)))
        label, opening, events = moods[speaker], "Well, ", ""
        if random.random() < ON_SUBJECT:
            kind, name, label = subjects[random.integers(len(subjects))]
            opening, events = SUBJECTS[kind][0].format(name), f"{kind}:{name}"
        phrase = random.choice(PHRASES[label if random.random() < FITTING_PHRASE else emotion()])
        rows.append(
            {
                "dialogue": str(index),
                "split": ("train", "train", "train", "val", "test")[index % 5],
                "speaker": speaker,
                "gender": SPEAKERS[speaker],
                "text": f"{opening}{phrase}.",
                "events": events,
                "label": label,
            }
        )
    return rows
