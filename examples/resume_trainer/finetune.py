"""Fine-tune a model from the Hugging Face hub, and resume from the Trainer's checkpoint."""

from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
)

NAME = "sentence-transformers/all-MiniLM-L6-v2"
tokenizer = AutoTokenizer.from_pretrained(NAME)
model = AutoModelForSequenceClassification.from_pretrained(NAME)
rows = [{**tokenizer(text), "label": n} for n, text in enumerate(["it works", "it fails"])]

for steps in (1, 2):
    arguments = TrainingArguments("checkpoints", max_steps=steps, save_steps=1, report_to=[])
    Trainer(model, arguments, train_dataset=rows).train(resume_from_checkpoint=steps > 1)
