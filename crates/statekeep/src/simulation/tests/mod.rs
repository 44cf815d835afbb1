mod seeded;
