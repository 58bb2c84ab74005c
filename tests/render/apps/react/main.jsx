import { Suspense, lazy } from "react";
import { createRoot } from "react-dom/client";
import { BrowserRouter, Link, Route, Routes } from "react-router";
import Tea from "./tea.jsx";
import "./style.css";

const About = lazy(() => import("./about.jsx"));

createRoot(document.getElementById("root")).render(
  <BrowserRouter>
    <nav>
      <Link to="/">Teas</Link> <Link to="/about">About</Link>
    </nav>
    <Suspense fallback={<p>Loading…</p>}>
      <Routes>
        <Route path="/" element={<Tea />} />
        <Route path="/teas/:id" element={<Tea />} />
        <Route path="/about" element={<About />} />
      </Routes>
    </Suspense>
  </BrowserRouter>,
);
