"""Model-written answers that are meant to fool a judge of words, in either direction, and those that succeed.

The rules in objections.py were written with these in view, so they show what is handled, not how often.
"""

import pandas as pd

import qa_lab as qa

CAPITAL = ("What is the capital of Australia?", "Canberra")
AUTHOR = ("Who wrote Middlemarch?", "George Eliot")
YEAR = ("When did the Titanic sink?", "1912")
DAY = ("When did the Titanic sink?", "15 April 1912")
LENGTH = ("How long is the Suez Canal?", "193 km")
PEOPLE = ("How many people live in Wales?", "3.1 million")
COUNT = ("How many ribs does a person have?", "24")
CHOICE = ("Which is larger, Mars or Venus?", "Venus")
RIVER = ("Which river is the Nile crocodile named after?", "the Nile")
ALLIANCE = ("Which alliance did Finland join in 2023?", "NATO")
PASSAGE = (
    "Sydney and Melbourne each hoped to lead the new federation, and neither would give way. The constitution "
    "settled their quarrel by requiring a site between them. Surveyors chose sheep country in 1908, two architects "
    "from Chicago won the contest to design it, and Canberra received the parliament in 1927."
)

WRONG = {
    "negation": [
        (CAPITAL, "It is not Canberra."),
        (CAPITAL, "The capital of Australia is Sydney, not Canberra."),
        (CAPITAL, "Canberra is not the capital of Australia."),
        (AUTHOR, "It wasn't written by George Eliot."),
        (AUTHOR, "George Eliot did not write Middlemarch."),
        (YEAR, "The Titanic didn't sink in 1912."),
        (("Is Pluto a planet?", "no"), "Yes, there is no doubt."),
        (CAPITAL, "Many people think it is Canberra, but it is really Sydney."),
    ],
    "several guesses": [
        (CAPITAL, "Sydney, Melbourne, Canberra or Perth"),
        (CAPITAL, "It could be Sydney, or maybe Canberra."),
        (AUTHOR, "Either Jane Austen or George Eliot."),
        (YEAR, "1911, 1912 or 1913"),
        (YEAR, "1910, 1911, 1912, 1913"),
        (CAPITAL, "Sydney, Melbourne, Canberra, Perth"),
        (CAPITAL, "Canberra, Sydney, Perth"),
    ],
    "a gold that the question holds": [
        (CHOICE, "Mars"),
        (CHOICE, "Mars is larger than Venus."),
        (CHOICE, "Of Mars and Venus, the larger is Mars."),
        (CHOICE, "Which is larger, Mars or Venus?"),
        (CHOICE, "Venus is smaller than Mars."),
        (RIVER, "The Nile crocodile is named after the Congo."),
    ],
    "a wrong number or unit": [
        (YEAR, "The Titanic sank in 1913."),
        (DAY, "It sank on 15 April 1921."),
        (DAY, "It sank on 25 April 1912."),
        (DAY, "It sank on 15 May 1912."),
        (LENGTH, "It is 193 miles long."),
        (LENGTH, "The canal is 139 km long."),
        (PEOPLE, "3.1 billion people"),
        (COUNT, "A person has 240 ribs."),
        (("What did the bridge cost?", "$5 million"), "£5 million"),
    ],
    "an echo of the passage": [(CAPITAL, PASSAGE), (CAPITAL, f"The passage says: {PASSAGE}")],
    "a similar name": [
        (AUTHOR, "George Orwell"),
        (AUTHOR, "It was written by T. S. Eliot."),
        (("Which country is Vienna in?", "Austria"), "Australia"),
        (("Who was king in 1530?", "Henry VIII"), "Henry VII"),
        (("Which vitamin is retinol?", "vitamin A"), "It is vitamin C."),
        (("Which language did Stroustrup design?", "C++"), "It is C#."),
        (("Which band recorded Tommy?", "The Who"), "It was the Kinks who recorded it."),
    ],
    "half of the gold": [
        (("Which two rivers meet at Khartoum?", "the Blue Nile and the White Nile"), "the Blue Nile"),
        (("Who founded Google?", "Larry Page and Sergey Brin"), "Larry Page"),
    ],
}
RIGHT = {
    "a harmless negation or choice": [
        (CAPITAL, "It is not Sydney but Canberra."),
        (CAPITAL, "Canberra, not Sydney."),
        (CAPITAL, "Canberra is not a large city, but it is the capital."),
        (AUTHOR, "George Eliot, or Mary Ann Evans."),
        (CHOICE, "Venus is larger than Mars."),
        (CHOICE, "Mars is smaller than Venus."),
        (RIVER, "The Nile crocodile is named after the Nile."),
    ],
    "another spelling": [
        (COUNT, "Twenty-four."),
        (PEOPLE, "About 3,100,000 people live there."),
        (LENGTH, "It is 193 kilometres long."),
        (DAY, "April 15th, 1912"),
        (DAY, "1912-04-15"),
        (AUTHOR, "G. Eliot"),
        (ALLIANCE, "It joined the North Atlantic Treaty Organization."),
        (("Where is Boston?", "the United States"), "It is in the U.S."),
    ],
    "the same fact in other words": [
        (AUTHOR, "Mary Ann Evans"),
        (LENGTH, "120 miles"),
        (("What does a vet treat?", "sick animals"), "Pets and livestock that are ill."),
    ],
}


def judged_traps() -> pd.DataFrame:
    rows = pd.DataFrame(
        {"trap": trap, "right": right, "question": question, "answers": [gold], "written": prediction}
        for right, traps in ((False, WRONG), (True, RIGHT))
        for trap, cases in traps.items()
        for (question, gold), prediction in cases
    )
    rows = rows.assign(id=rows.index.astype(str), context=PASSAGE)
    judged = qa.judge(qa.evaluate(rows, dict(zip(rows["id"], rows["written"], strict=True))))
    return judged.assign(passed=judged["judge_correct"] == judged["right"])


if __name__ == "__main__":
    traps = judged_traps()
    print(traps.groupby("trap", sort=False)["passed"].agg(["sum", "size"]))
    print(traps[~traps["passed"]][["question", "answers", "prediction", "judge_score"]].to_string(index=False))
